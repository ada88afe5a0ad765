"""From the names of checkpoints to their stored activations."""
