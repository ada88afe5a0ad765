"""Figures, pages and the MLflow mirror. All of them read tables, never a model."""
