"""This study's tables and claims."""
