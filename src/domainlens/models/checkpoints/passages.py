"""A Transformer's layers on held-out text, with the index that says what each row is."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import torch
from tokenizers import Tokenizer
from torch import Tensor

from domainlens.corpora.encoded.tokens import Integers, Tokens
from domainlens.models.architectures.examples import Examples
from domainlens.models.architectures.network import Network
from domainlens.models.architectures.operations.devices import best_device
from domainlens.models.checkpoints.settings import Reading


@dataclass(frozen=True)
class Passages:
    examples: Examples
    wanted: np.ndarray  # which of the examples' rows are read
    index: pd.DataFrame  # document, position, token and word of each row that is read

    @classmethod
    def of(
        cls, tokens: Tokens, words: list[str], tokenizer: Tokenizer, length: int, reading: Reading
    ) -> Self:
        examples = Examples.held_out(tokens, length, reading.mask_share)
        ordinary = examples.source >= 0
        wanted = ordinary | reading.special_tokens
        ids = np.where(examples.labels >= 0, examples.labels, examples.ids)
        names = np.array([tokenizer.id_to_token(n) for n in range(ids.max() + 1)], object)[ids]
        index = pd.DataFrame(
            {
                "document": np.repeat(examples.documents, examples.lengths),
                "token": names,
                "word": np.where(ordinary, np.array(words, object)[examples.source], names),
            }
        )[wanted].reset_index(drop=True)
        index.insert(1, "position", index.groupby("document").cumcount())
        return cls(examples, wanted, index)

    def read(self, model: Network) -> Iterator[list[Tensor]]:
        """Every layer for the next rows of the index."""
        return read_layers(model, self.examples, self.wanted)


def read_layers(
    model: Network,
    examples: Examples,
    wanted: np.ndarray,
    with_last: Callable[[Integers, Tensor], None] | None = None,
    **limits: int,
) -> Iterator[list[Tensor]]:
    """Every layer's wanted rows, batch by batch and in their order: float32, without dropout.

    `with_last` gets each batch's rows and its whole last layer. `limits` are those of a batch.
    """
    device = best_device()
    model.to(device).eval()
    for batch, rows in examples.in_order(device, **limits):
        order = np.argsort(rows, kind="stable")
        kept = torch.from_numpy(order[wanted[rows[order]]]).to(device)
        with torch.no_grad():
            states = model.states(batch)
            if with_last:
                with_last(rows, states[-1])
            states = [state.index_select(0, kept) for state in states]
        yield states
