"""The commands of dvc.yaml: one function per stage, named as the stage is."""
