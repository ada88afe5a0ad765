"""Stretches of text that are about so many words long, with or without spaces between them."""

from functools import lru_cache

import numpy as np
import regex
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from domainlens.corpora.words import IDEOGRAPH, KANA, LETTER, UNSPACED_LETTER

# Lengths are in quarters of a word: two ideographs or kana, or four Thai letters, make one.
QUARTERS = 4
_SYLLABLE = rf"[{IDEOGRAPH}{KANA}]"
_UNSPACED = rf"[{_SYLLABLE}{UNSPACED_LETTER}]"
_COMPARED = regex.compile(rf"(?V1)[{LETTER}--{_UNSPACED}]+|{_UNSPACED}")
# What a passage never ends inside, with the space after it.
_UNBROKEN = regex.compile(
    rf"(?V1)(?:[^ {_UNSPACED}]+|{_SYLLABLE}[\p{{M}}\p{{P}}]*|{UNSPACED_LETTER}{{1,100}}\p{{M}}*) ?"
)
_BASE = 0x9E3779B97F4A7C15


@lru_cache(1 << 16)
def _quarters(unit: str) -> int:
    if regex.match(_SYLLABLE, unit, regex.V1):
        return QUARTERS // 2
    return len(unit.rstrip()) if regex.match(UNSPACED_LETTER, unit) else QUARTERS


def passages_of(text: str, words: int) -> list[str]:
    """Consecutive passages of `words` words, with single spaces. The last may be shorter."""
    passages, units, length = [], [], 0
    for unit in _UNBROKEN.findall(" ".join(text.split())):
        units.append(unit)
        length += _quarters(unit)
        if length >= words * QUARTERS:
            passages.append("".join(units).rstrip())
            units, length = [], 0
    return [*passages, "".join(units)] if units else passages


def run_hashes(text: str, words: int) -> NDArray[np.uint64]:
    """A hash for each run of `words` words, whatever its letter case and punctuation."""
    units = _COMPARED.findall(text.casefold())
    hashes = np.fromiter(map(xxh3_64_intdigest, map(str.encode, units)), np.uint64)
    reached = np.cumsum([0, *map(_quarters, units)])
    ends = np.searchsorted(reached, reached + words * QUARTERS)
    ends = ends[ends <= len(units)]
    # Polynomial hashes modulo 2**64, each a difference of prefix sums shifted back to its start.
    sums = np.r_[np.uint64(0), np.cumsum(hashes * _powers(_BASE, len(units)))]
    shifts = _powers(pow(_BASE, -1, 2**64), len(ends))
    return np.asarray((sums[ends] - sums[: len(ends)]) * shifts, np.uint64)


def _powers(base: int, count: int) -> NDArray[np.uint64]:
    return np.asarray(np.cumprod(np.full(count, base, np.uint64)), np.uint64)
