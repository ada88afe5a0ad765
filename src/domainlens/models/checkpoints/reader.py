"""A checkpoint with its own tokenizer, reading raw text."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from domainlens.corpora.encoding import CHARACTERS_PER_PIECE
from domainlens.models.architectures.examples import Examples
from domainlens.models.architectures.network import Network
from domainlens.models.checkpoints.alignment import Encoded
from domainlens.models.checkpoints.checkpoint import Checkpoint
from domainlens.models.checkpoints.passages import read_layers


class Reader:
    def __init__(self, name: str | Path, max_length: int) -> None:
        checkpoint = Checkpoint.named(name)
        self.tokenizer, self.model = checkpoint.tokenizer(), checkpoint.open()
        self.max_length = min(max_length, _positions(self.model) or max_length)
        self.tokenizer.truncation_side = "right"
        self.widths = [state.shape[1] for state in self.states(self.encode(["a"]), 1)]

    def encode(self, texts: list[str]) -> list[Encoded]:
        found = self.tokenizer(
            [text[: self.max_length * CHARACTERS_PER_PIECE] for text in texts],
            truncation=True,
            max_length=self.max_length,
            split_special_tokens=True,
        )
        encoded = []
        for encoding in found.encodings:
            places = np.flatnonzero(np.array(encoding.special_tokens_mask) == 0)
            spans = np.array(encoding.offsets, np.int64).reshape(-1, 2)[places]
            encoded.append(
                Encoded(encoding.ids, places, spans, len(encoding.ids) == self.max_length)
            )
        return encoded

    def states(self, documents: list[Encoded], batch_size: int) -> list[Tensor]:
        """Each layer's ordinary tokens, document after document."""
        examples = Examples.whole([document.ids for document in documents])
        ordinary = np.zeros(len(examples.ids), bool)
        for start, document in zip(examples.starts, documents, strict=True):
            ordinary[start + document.places] = True
        batches = read_layers(self.model, examples, ordinary, batch_size)
        return list(map(torch.cat, zip(*batches, strict=True)))


def _positions(network: Network) -> int:
    """The longest sequence that the model takes, or 0 if it names no limit."""
    stock: Any = getattr(network, "model", None)
    if stock is None:
        return int(network.config["max_position_embeddings"])
    positions = max(0, getattr(stock.config, "max_position_embeddings", None) or 0)
    # RoBERTa and its kin number positions from after the padding id.
    table = getattr(getattr(stock.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return positions if padding is None else positions - padding - 1
