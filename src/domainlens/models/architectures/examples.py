"""Text cut into sequences, with the targets of either objective."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray

from domainlens.corpora.encoded.tokens import Integers, Tokens
from domainlens.models.architectures.operations.packing import Batch, pack, ranges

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

    @classmethod
    def whole(cls, sequences: list[list[int]]) -> Self:
        """Sequences as they are, each a document."""
        ids, lengths = np.concatenate(sequences), np.array(list(map(len, sequences)))
        starts, numbers = np.cumsum(lengths) - lengths, np.arange(len(lengths))
        return cls(ids, np.full_like(ids, -1), np.arange(len(ids)), lengths, starts, numbers)

    def masked(self, tokens: Tokens, share: float, draw: np.random.Generator) -> Self:
        """BERT's rule: of the selected tokens 80% are masked, 10% replaced and 10% kept."""
        # A token is selected if its quantile is below 1.
        quantile = np.where(self.source >= 0, draw.random(len(self.ids), np.float32) / share, 1)
        ids = np.where(quantile < 0.8, tokens.mask, self.ids)
        replaced = (quantile >= 0.8) & (quantile < 0.9)
        ids[replaced] = draw.choice(tokens.ordinary, replaced.sum())
        return replace(self, ids=ids, labels=np.where(quantile < 1, self.ids, -1))

    def shifted(self) -> Self:
        """Each row predicts the next token of its sequence, unless that is a special one."""
        labels = np.roll(np.where(self.source >= 0, self.ids, -1), -1)
        labels[self.starts + self.lengths - 1] = -1
        return replace(self, labels=labels)

    @classmethod
    def held_out(cls, tokens: Tokens, length: int, share: float) -> Self:
        examples = cls.cut(tokens, length)
        draw = np.random.default_rng(FIXED_MASK_SEED)
        return examples.masked(tokens, share, draw) if share else examples

    @classmethod
    def for_loss(cls, tokens: Tokens, length: int, share: float, causal: bool) -> Self:
        """Held-out text with the targets of a model's objective."""
        return cls.cut(tokens, length).shifted() if causal else cls.held_out(tokens, length, share)

    def hidden_targets(self, mask: Integers, causal: bool) -> NDArray[np.bool_]:
        """The rows that must predict a token with no hint of it: all, or those at `[MASK]`."""
        hidden: NDArray[np.bool_] = self.labels >= 0 if causal else self.ids == mask
        return hidden

    def only(self, sequences: Integers) -> Self:
        lengths = self.lengths[sequences]
        rows, starts = ranges(self.starts[sequences], lengths), np.cumsum(lengths) - lengths
        per_row = self.ids[rows], self.labels[rows], self.source[rows]
        return type(self)(*per_row, lengths, starts, self.documents[sequences])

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
        self,
        device: torch.device,
        rank: int = 0,
        processes: int = 1,
        most: int | None = None,
        rows: int = READING_ROWS,
    ) -> Iterator[tuple[Batch, Integers]]:
        """Batches of consecutive sequences, for reading; of at `most` so many, if given."""
        size = rows * (1 if device.type == "cpu" else 8)
        cuts = np.flatnonzero(np.diff(self.starts // size)) + 1
        if most:
            cuts = np.union1d(cuts, np.arange(most, len(self.lengths), most))
        for sequences in np.split(np.arange(len(self.lengths)), cuts)[rank::processes]:
            yield self.batch(sequences, device)
