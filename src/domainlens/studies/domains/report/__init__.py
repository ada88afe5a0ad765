"""This study's figures and its section of the page."""
