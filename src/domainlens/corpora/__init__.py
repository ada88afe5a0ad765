"""From raw files to splits, word classes, tokens and tags."""
