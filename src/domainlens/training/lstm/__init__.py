"""The documented place from which the structure study's checkpoints are opened."""
