"""Setting up, estimating and running a study repository."""
