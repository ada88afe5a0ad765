"""Pretrained models, read one at a time onto disk, and scored from there layer by layer."""
