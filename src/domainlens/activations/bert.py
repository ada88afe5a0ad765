"""A BERT's layers on held-out text, row by row, with the index that says what each row is."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import torch
from tokenizers import Tokenizer
from torch import Tensor

from domainlens.config import Reading
from domainlens.corpora.tokens import Tokens
from domainlens.training.bert.examples import Examples
from domainlens.training.bert.model import Bert
from domainlens.training.engine.operations import best_device


@dataclass(frozen=True)
class BertText:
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

    def read(self, model: Bert) -> Iterator[list[Tensor]]:
        """Every layer for the next rows of the index: float32, in evaluation mode."""
        device = best_device()
        model.to(device).eval()
        for batch, rows in self.examples.in_order(device):
            order = np.argsort(rows, kind="stable")
            kept = torch.from_numpy(order[self.wanted[rows[order]]]).to(device)
            with torch.no_grad():
                states = [state.index_select(0, kept) for state in model.states(batch)]
            yield states
