"""A causal Transformer that reads unbroken text as the LSTM does."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from domainlens.models.architectures.lstm import Lstm
from domainlens.models.architectures.network import Network
from domainlens.models.architectures.operations.packing import Batch, pack


class Windowed(nn.Module):
    """Reads (length, columns) of ids. It trains on separate windows of `context` tokens. In
    evaluation it carries tokens over, so that every row has at least half a window behind it."""

    def __init__(self, network: Network, context: int) -> None:
        super().__init__()
        self.network, self.context, self.dropout = network, context, network.dropout
        self.reading_length = self.stride(context)
        self.forget()

    @staticmethod
    def stride(context: int) -> int:
        """The new positions in each window that is read."""
        return max(1, context // 2)

    @property
    def classes(self) -> int:
        return len(self.network.word_embeddings)

    @property
    def compute(self) -> torch.dtype:
        return self.network.compute

    @compute.setter
    def compute(self, dtype: torch.dtype) -> None:
        self.network.compute = dtype

    def hidden_matrices(self) -> dict[Tensor, int]:
        return self.network.hidden_matrices()

    def save(self, folder: Path) -> None:
        self.network.save(folder)

    def forget(self) -> None:
        self.carried: list[Tensor] = []

    def forward(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        loss: Tensor = self.network(_packed(*batch))
        return loss

    def states(self, ids: Tensor) -> list[Tensor]:
        window = self._with_context(ids)
        layers = self.network.states(_packed(window, torch.full_like(window, -1)))
        return [_last_positions(layer, ids) for layer in layers]

    def logits(self, ids: Tensor) -> Tensor:
        window = self._with_context(ids)
        wanted = torch.full_like(window, -1)
        wanted[-len(ids) :] = 0
        return _last_positions(self.network.logits(_packed(window, wanted)), ids)

    def _with_context(self, ids: Tensor) -> Tensor:
        self.carried = [torch.cat([*self.carried, ids])[-self.context :]]
        return self.carried[0]


def _packed(ids: Tensor, labels: Tensor) -> Batch:
    flat_ids, flat_labels = (part.T.flatten().cpu().numpy() for part in (ids, labels))
    return pack(flat_ids, np.full(ids.shape[1], len(ids)), flat_labels, ids.device)


def _last_positions(rows: Tensor, ids: Tensor) -> Tensor:
    """From rows that go column by column to those of `ids`, position by position."""
    return rows.unflatten(0, (ids.shape[1], -1))[:, -len(ids) :].transpose(0, 1).flatten(0, 1)


StreamNetwork = Lstm | Windowed
