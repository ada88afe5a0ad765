"""The structure study's sentences and their tags."""
