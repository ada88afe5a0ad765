"""What every stage of dvc.yaml does around its study's function, and the shared stages."""
