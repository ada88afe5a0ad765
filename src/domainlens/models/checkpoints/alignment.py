"""Rows that line up across two tokenizers."""

from dataclasses import dataclass

import numpy as np

from domainlens.corpora.encoded.tokens import Integers
from domainlens.corpora.words import WORD


@dataclass(frozen=True)
class Encoded:
    ids: list[int]
    places: Integers  # of the ordinary tokens
    spans: Integers  # their first character and the one after their last
    cut: bool


@dataclass(frozen=True)
class Aligned:
    """One document. Each row is the mean of a range of one side's ordinary tokens."""

    sides: tuple[Encoded, Encoded]
    ranges: tuple[Integers, Integers]
    words: list[str]
    text: str  # as far as both sides read it

    def opening(self, words: int) -> str:
        return " ".join(self.text.split()[:words])[: 10 * words]


def same_tokens(a: list[Encoded], b: list[Encoded]) -> bool:
    """Whether two tokenizers cut every text at the same places."""
    shared = (min(len(x.spans), len(y.spans)) for x, y in zip(a, b, strict=True))
    return all(
        np.array_equal(x.spans[:n], y.spans[:n])
        and (x.cut or y.cut or len(x.spans) == len(y.spans))
        for x, y, n in zip(a, b, shared, strict=True)
    )


def align(text: str, a: Encoded, b: Encoded, by_token: bool) -> Aligned:
    """A row for each token or, by character offsets, for each word that both sides read whole."""
    end = min(int(side.spans[:, 1].max(initial=0)) if side.cut else len(text) for side in (a, b))
    words = list(WORD.finditer(text := text[: end + 1]))
    starts, ends = np.array([word.span() for word in words], np.int64).reshape(-1, 2).T
    if by_token:
        count = min(len(a.spans), len(b.spans)) if words else 0
        owners = np.maximum(np.searchsorted(starts, a.spans[:count, 1]) - 1, 0)
        single = np.c_[np.arange(count), np.arange(count) + 1]
        return Aligned((a, b), (single, single), [words[n][0].lower() for n in owners], text)
    first, second = (
        np.c_[
            np.searchsorted(np.maximum.accumulate(side.spans[:, 1]), starts, side="right"),
            np.searchsorted(np.maximum.accumulate(side.spans[:, 0]), ends),
        ]
        for side in (a, b)
    )
    whole = (first[:, 1] > first[:, 0]) & (second[:, 1] > second[:, 0]) & (ends <= end)
    kept = [word[0].lower() for word, read in zip(words, whole, strict=True) if read]
    return Aligned((a, b), (first[whole], second[whole]), kept, text)
