"""Text cut into sequences, with masks drawn for all of it at once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch

from domainlens.corpora.tokens import Integers, Tokens
from domainlens.training.bert.batch import Batch, pack, ranges

# Validation, test and masked reading use one set of masks for every model and seed.
FIXED_MASK_SEED = 0
READING_ROWS = 4096


@dataclass(frozen=True)
class Examples:
    ids: Integers  # all sequences end to end, special tokens included
    labels: Integers  # the token to predict, or -1
    source: Integers  # each row's place in `Tokens.ids`, or -1 for a special token
    lengths: Integers
    starts: Integers
    documents: Integers  # of each sequence

    @classmethod
    def cut(cls, tokens: Tokens, length: int) -> Self:
        """Cut each passage into sequences of at most `length`, special tokens included."""
        before, after = len(tokens.prefix), len(tokens.suffix)
        room = length - before - after
        counts = -(-tokens.lengths // room)
        used = ranges(np.zeros_like(counts), counts) * room
        content = np.minimum(np.repeat(tokens.lengths, counts) - used, room)
        lengths = content + before + after
        starts = np.cumsum(lengths) - lengths
        source = np.full(lengths.sum(), -1)
        source[ranges(starts + before, content)] = np.arange(len(tokens.ids))
        ids = tokens.ids[source]
        ids[starts[:, None] + np.arange(before)] = tokens.prefix
        ids[(starts + before + content)[:, None] + np.arange(after)] = tokens.suffix
        documents = np.repeat(tokens.documents, counts)
        return cls(ids, np.full_like(ids, -1), source, lengths, starts, documents)

    def masked(self, tokens: Tokens, share: float, draw: np.random.Generator) -> Self:
        """BERT's rule: of the selected tokens 80% are masked, 10% replaced and 10% kept."""
        luck = np.where(self.source >= 0, draw.random(len(self.ids), np.float32) / share, 1)
        ids = np.where(luck < 0.8, tokens.mask, self.ids)
        replaced = (luck >= 0.8) & (luck < 0.9)
        ids[replaced] = draw.choice(tokens.ordinary, replaced.sum())
        return replace(self, ids=ids, labels=np.where(luck < 1, self.ids, -1))

    @classmethod
    def held_out(cls, tokens: Tokens, length: int, share: float) -> Self:
        examples = cls.cut(tokens, length)
        draw = np.random.default_rng(FIXED_MASK_SEED)
        return examples.masked(tokens, share, draw) if share else examples

    def by_length(self, sequences: Integers) -> Integers:
        return sequences[np.argsort(-self.lengths[sequences], kind="stable")]

    def batch(self, sequences: Integers, device: torch.device) -> tuple[Batch, Integers]:
        """The batch of these sequences, and where each of its rows stands in `ids`."""
        if not len(sequences):  # a process with no share still joins the step
            one = np.ones(1, np.int64)
            return pack(one, one, -one, device), sequences
        sequences = self.by_length(sequences)
        rows = ranges(self.starts[sequences], self.lengths[sequences])
        return pack(self.ids[rows], self.lengths[sequences], self.labels[rows], device), rows

    def in_order(
        self, device: torch.device, rank: int = 0, processes: int = 1
    ) -> Iterator[tuple[Batch, Integers]]:
        """Batches of consecutive sequences, for reading."""
        size = READING_ROWS * (1 if device.type == "cpu" else 8)
        cuts = np.flatnonzero(np.diff(self.starts // size)) + 1
        for sequences in np.split(np.arange(len(self.lengths)), cuts)[rank::processes]:
            yield self.batch(sequences, device)
