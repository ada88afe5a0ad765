"""An LSTM's layers on a stream of text."""

from collections.abc import Iterator

import pandas as pd
import torch
from torch import Tensor

from domainlens.corpora.tagged.stream import Stream
from domainlens.training.engine.operations import best_device
from domainlens.training.lstm.model import Lstm
from domainlens.training.lstm.task import READING_STEPS, to_device


def row_index(columns: Stream) -> pd.DataFrame:
    """A row is a model's state after reading one token, from which it predicts the next."""
    ids = columns.ids.ravel()
    return pd.DataFrame({"document": columns.documents.ravel(), "token": ids, "word": ids})


def read_lstm(model: Lstm, columns: Stream) -> Iterator[list[Tensor]]:
    """Every layer for the next rows of the index, in evaluation mode."""
    device = best_device()
    model.to(device).eval().forget()
    for start in range(0, len(columns.ids), READING_STEPS):
        with torch.no_grad():
            states = model.states(to_device(columns.ids[start : start + READING_STEPS], device))
        yield states
