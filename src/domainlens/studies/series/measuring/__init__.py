"""From stored activations to the tables of a series."""
