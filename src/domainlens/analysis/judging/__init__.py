"""What reads tables: the tidy files and the rules for a verdict."""
