"""Architectures, which training needs, and the reading of checkpoints, which it does not."""
