"""One training loop, and the BERT and LSTM tasks that plug into it."""
