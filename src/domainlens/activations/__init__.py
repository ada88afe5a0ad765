"""Reading layers from checkpoints, and storing them with a row index."""
