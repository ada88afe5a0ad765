"""The one rule for rows such as GPT-2's first token, whose direction would hold nearly all of
the variance and make any two models look alike."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from domainlens.similarity.arrays import library, to_numpy

# A row is huge above this many times the median norm: the first where the norms lie close
# together, as a model's do, and up to the second where they scatter, as those of few columns do.
LEAST_RATIO, MOST_RATIO = 2, 8
DEVIATIONS = 10  # median absolute deviations, which set the limit between those two
# Norms are counted in bins 1% wide, so that their median takes no memory per row.
BINS_PER_OCTAVE, OCTAVES = 64, 128
BINS = BINS_PER_OCTAVE * OCTAVES
NORMS = np.exp2(np.arange(BINS) / BINS_PER_OCTAVE - OCTAVES // 2)

Bins = NDArray[np.int16]


def norm_bins(rows: Any) -> Bins:
    """Bin 0 takes rows that are zero or not finite: they are never huge and set no scale."""
    xp = library(rows)
    wide = xp.asarray(rows, dtype=xp.float64 if rows.itemsize > 4 else xp.float32)
    with np.errstate(all="ignore"):
        octaves = np.log2(to_numpy(xp.linalg.vecdot(wide, wide))) / 2 + OCTAVES // 2
    bins = np.where(np.isfinite(octaves), np.rint(octaves * BINS_PER_OCTAVE), 0)
    return bins.clip(0, BINS - 1).astype(np.int16)


class NormCounts:
    """How many of one layer's rows have each norm."""

    def __init__(self) -> None:
        self._counts = np.zeros(BINS, np.int64)

    def add(self, rows: Any) -> Bins:
        bins = norm_bins(rows)
        self._counts += np.bincount(bins, minlength=BINS)
        return bins

    def merge(self, other: "NormCounts") -> None:
        self._counts += other._counts

    def are_huge(self, bins: Any) -> NDArray[np.bool_]:
        """By the scale of all rows that were added."""
        filled = np.flatnonzero(self._counts[1:]) + 1
        if not len(filled):
            return np.zeros(len(bins), bool)
        norms, counts = NORMS[filled], self._counts[filled]
        median = _median(norms, counts)
        far = median + DEVIATIONS * _median(np.abs(norms - median), counts)
        huge: NDArray[np.bool_] = NORMS[bins] > far.clip(LEAST_RATIO * median, MOST_RATIO * median)
        return huge

    @property
    def huge(self) -> int:
        return int(self._counts[self.are_huge(np.arange(BINS))].sum())


def _median(values: Any, counts: Any) -> Any:
    return np.quantile(values, 0.5, weights=counts, method="inverted_cdf")


def find_huge(chunks: Iterable[Any]) -> NDArray[np.bool_]:
    """Which rows of one layer are huge."""
    counts = NormCounts()
    return counts.are_huge(np.concatenate([np.zeros(0, np.int16), *map(counts.add, chunks)]))


def left_out(count: int) -> str:
    return f"{count:,} more were left out for a norm far above their layer's median"
