"""What reads models: the scoring engine, stored activations and behaviour."""
