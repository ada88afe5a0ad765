"""LSTMs that predict the next token or its tag."""
