"""What training and analysis ask of a Transformer, whatever its family."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from domainlens.models.architectures.operations.dropout import Dropout
from domainlens.models.architectures.operations.packing import Batch


class Network(nn.Module, ABC):
    causal: bool  # whether a row predicts the next token, or its own masked one
    config: dict[str, Any]  # as in config.json
    dropout: Dropout
    compute = torch.float32
    predicts = True  # false without a language-model head

    @abstractmethod
    def forward(self, batch: Batch) -> Tensor:
        """The loss, summed over the batch's targets."""

    @abstractmethod
    def logits(self, batch: Batch) -> Tensor:
        """One row for each of the batch's targets."""

    @abstractmethod
    def logits_from(self, layer: int, rows: Tensor, batch: Batch) -> Tensor:
        """The logits if the state of `layer` were `rows`."""

    @abstractmethod
    def states(self, batch: Batch) -> list[Tensor]:
        """Every layer's rows, as the stock class gives them. Layer 0 is the embedding block."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write a checkpoint that the stock class opens."""

    @property
    @abstractmethod
    def word_embeddings(self) -> Tensor: ...

    @abstractmethod
    def hidden_matrices(self) -> dict[Tensor, int]:
        """The weights between the embeddings and the logits, which Muon updates, each with the
        number of matrices that it stacks: three for queries, keys and values in one."""

    @abstractmethod
    def values_per_token(self, length: int) -> int:
        """About how many activations a backward pass needs for each token of such a sequence."""


def activation_count(layers: int, width: int, feed_forward: int, scores: int, logits: int) -> int:
    """`scores` are one token's attention scores in one layer."""
    return layers * (12 * width + 4 * feed_forward + 3 * scores) + 2 * logits
