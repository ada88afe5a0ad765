"""The layers of an LSTM or a causal Transformer on unbroken text."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from domainlens.corpora.encoded.stream import Stream
from domainlens.models.architectures.lstm import Lstm
from domainlens.models.architectures.network import Network
from domainlens.models.architectures.operations.devices import best_device
from domainlens.models.architectures.windowed import StreamNetwork, Windowed


@dataclass(frozen=True)
class Runs:
    """A row is a model's state after reading one token, from which it predicts the next."""

    columns: Stream
    context: int | None = None  # the Transformer's, if one is among the models that read

    @property
    def index(self) -> pd.DataFrame:
        ids = self.columns.ids.ravel()
        return pd.DataFrame({"document": self.columns.documents.ravel(), "token": ids, "word": ids})

    def reader(self, model: Lstm | Network) -> StreamNetwork:
        return model if isinstance(model, Lstm) else Windowed(model, self.context or 1)

    def read(self, model: Lstm | Network) -> Iterator[list[Tensor]]:
        """Every layer for the next rows of the index, in batches of one size for every model."""
        device, reader = best_device(), self.reader(model)
        reader.to(device).eval().forget()
        length = Windowed.stride(self.context) if self.context else Lstm.reading_length
        for start in range(0, len(self.columns.ids), length):
            ids = self.columns.ids[start : start + length].astype(np.int64, order="C")
            with torch.no_grad():
                states = reader.states(torch.from_numpy(ids).to(device))
            yield states
