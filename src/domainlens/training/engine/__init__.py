"""What all training shares: the loop, its saved state and the fast operations."""
