"""Which tokens make each row, and which document, word and domain the row belongs to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from domainlens.analysis.stored.states import Members
from domainlens.corpora.chats import Chat, scored_text
from domainlens.corpora.encoded.tokens import Integers
from domainlens.corpora.overview import read_texts
from domainlens.corpora.settings import Columns
from domainlens.errors import InputError
from domainlens.models.checkpoints.alignment import Aligned
from domainlens.similarity.arrays import BLOCKS

Pool = Literal["token", "last", "mean"]
Text = str | Path | Sequence[Any] | Mapping[str, Sequence[Any]]
DOCUMENTS = 1000
# A domain with less than this share of the median's rows does not set the others' rows.
SMALL_DOMAIN = 0.25


def checked_pool(pool: Any) -> Pool:
    if pool not in get_args(Pool):
        raise InputError(f"there is no pooling {pool!r}; give {', '.join(get_args(Pool))}")
    return pool


def named_documents(text: Text) -> list[tuple[str, str]]:
    """Each document with its domain, from a path, a list of documents, or lists by domain."""
    if isinstance(text, str | Path):
        text = read_texts(Path(text), Columns(), DOCUMENTS)
    named = []
    for domain, listed in (text if isinstance(text, Mapping) else {"": text}).items():
        for given in listed:
            turns = given.get("messages") if isinstance(given, Mapping) else given
            named.append((domain, given if isinstance(given, str) else Chat.of(turns)))
    if filled := [(domain, text) for domain, text in named if scored_text(text).strip()]:
        return filled
    raise InputError("the text has no documents, or no chat with a response; give some")


def in_reading_order(named: list[tuple[str, Aligned]]) -> list[tuple[str, Aligned]]:
    """Domain by domain and longest first, so that batches need little padding."""
    if not (named := [(domain, document) for domain, document in named if document.words]):
        raise InputError("no document has a token to score; raise --max-length")
    places = {domain: n for n, domain in enumerate(dict.fromkeys(name for name, _ in named))}
    return sorted(named, key=lambda entry: (places[entry[0]], -len(entry[1].sides[0].ids)))


@dataclass(frozen=True)
class TextRows:
    domains: Any  # of each document
    documents: Integers  # of each row
    words: Any
    sides: tuple[Members, ...]

    @classmethod
    def of(cls, named: list[tuple[str, Aligned]]) -> Self:
        aligned = [document for _, document in named]

        def members(side: int) -> Members:
            sizes = [len(document.sides[side].places) for document in aligned]
            offsets = np.cumsum(sizes) - sizes
            first, end = np.concatenate(
                [d.ranges[side] + offset for d, offset in zip(aligned, offsets, strict=True)]
            ).T
            lengths = end - first
            steps = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
            return Members(np.repeat(first, lengths) + steps, lengths)

        return cls(
            np.array([domain for domain, _ in named], object),
            np.repeat(np.arange(len(aligned)), [len(document.words) for document in aligned]),
            np.array([word for document in aligned for word in document.words], object),
            (members(0), members(1)),
        )

    def __len__(self) -> int:
        return len(self.documents)

    def only(self, rows: NDArray[np.bool_]) -> Self:
        sides = tuple(side.only(rows) for side in self.sides)
        return replace(self, documents=self.documents[rows], words=self.words[rows], sides=sides)

    def scored(self, pool: Pool, huge: Sequence[Any] | None) -> tuple[Self, int]:
        """Pooled, without the rows that hold a `huge` token of either side, and their number."""
        ends = np.r_[np.diff(self.documents) > 0, True]
        rows = self.only(ends) if pool == "last" else self
        kept = np.ones(len(rows), bool)
        for side, flags in zip(rows.sides, huge or (), strict=False):
            kept &= side.means(flags) == 0
        rows = rows.only(kept)
        if pool == "mean":
            documents, starts = np.unique(rows.documents, return_index=True)
            sides = tuple(Members(s.tokens, np.add.reduceat(s.lengths, starts)) for s in rows.sides)
            rows = replace(rows, documents=documents, words=documents.astype(str), sides=sides)
        return rows, int((~kept).sum())

    @cached_property
    def types(self) -> int:
        return len(set(self.words))

    @cached_property
    def domain_blocks(self) -> Integers:
        """Each document's block. A domain's documents are dealt out in turn, so it fills all."""
        numbers = pd.Series(self.domains).groupby(self.domains).cumcount()
        blocks: Integers = numbers.to_numpy() % BLOCKS
        return blocks

    def by_domain(self) -> dict[str, Self]:
        """As many rows of each, since a held-out score grows with the rows. Nothing for one."""
        of_row = self.domains[self.documents]
        sizes = pd.Series(of_row).value_counts(sort=False)
        if len(sizes) < 2:
            return {}
        quota = sizes[sizes >= SMALL_DOMAIN * sizes.median()].min()
        turn = np.random.default_rng(0).permutation(len(self.domains))[self.documents]
        ranks = pd.Series(turn).groupby(of_row).rank(method="first").to_numpy()
        return {str(name): self.only((of_row == name) & (ranks <= quota)) for name in sizes.index}
