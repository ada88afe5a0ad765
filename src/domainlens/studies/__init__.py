"""Which pairs are compared, and what the scores say about each paper's claims."""
