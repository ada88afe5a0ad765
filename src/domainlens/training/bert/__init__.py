"""Masked language modelling with a padding-free BERT."""
