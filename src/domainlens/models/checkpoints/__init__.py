"""Opening a checkpoint from anywhere, and reading its layers on given rows."""
