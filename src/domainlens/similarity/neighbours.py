"""Mutual nearest neighbours: whether two layers place the same rows next to each row."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from domainlens.errors import InputError
from domainlens.similarity.arrays import Array, as_pair, blocks_of, centred, to_numpy
from domainlens.similarity.blocks import BlockScores, block_means
from domainlens.similarity.huge_rows import find_huge
from domainlens.similarity.moments import Moments
from domainlens.similarity.result import Result
from domainlens.similarity.selection import Selection

COSINES_AT_ONCE = 1 << 20
FEWEST_QUERIES = 32  # below this, a matrix product waits on memory
# Cosines closer than one in this many are tied, so that rounding does not order equal rows.
COSINE_STEPS = 2.0**32
PERMUTATIONS = 20
# A shared neighbour counts for one row and often for the other too, in another block.
BOTH_ENDS = np.sqrt(2)

Indices = NDArray[np.int64]


def knn(
    x: Any, y: Any, *, k: int = 10, mask: Any = None, groups: Any = None, subset: Any = None
) -> Result:
    """The share of each row's `k` nearest rows, by cosine after centring, that both sides agree on.

    Rows of one group are not each other's neighbours. Time grows with the square of the rows.
    """
    if isinstance(x, Moments):
        raise InputError("knn needs the rows themselves; give two arrays, not Moments")
    x, y = as_pair(x, y)
    selection = Selection.of(x, mask, groups, subset).within_subset()
    grouping = Grouping.of(selection, k)
    first, second = (
        nearest(selection.take(side), grouping, k, name) for side, name in ((x, "x"), (y, "y"))
    )
    shares = overlap(first, second)
    huge_x, huge_y = (int(find_huge(selection.chunks(side)).sum()) for side in (x, y))
    return Result(
        "knn",
        float(shares.mean()),
        selection.rows,
        (x.shape[-1], y.shape[-1]),
        (huge_x, huge_y),
        None,
        partial(permuted_overlap, first, second, grouping),
        partial(_block_scores, shares, grouping.blocks),
    )


@dataclass(frozen=True)
class Grouping:
    numbers: Indices  # each row's group, counted from 0 in the order in which they appear
    blocks: Indices

    @classmethod
    def of(cls, selection: Selection, k: int) -> Self:
        """Without groups, each row is its own."""
        if isinstance(k, bool) or not isinstance(k, int | np.integer) or k < 1:
            raise InputError(f"k is {k!r}; give a number of neighbours")
        labels = np.arange(selection.rows) if selection.groups is None else selection.groups
        known: dict[Any, int] = {}
        numbers = np.array([known.setdefault(label, len(known)) for label in labels.tolist()], int)
        candidates = selection.rows - np.bincount(numbers).max(initial=0)
        if candidates <= k:
            raise InputError(
                f"{candidates} rows outside the largest group are too few to choose {k} "
                "neighbours from; give more rows or groups, or a lower k"
            )
        return cls(numbers, blocks_of(labels))


def nearest(rows: Any, grouping: Grouping, k: int, name: str) -> Indices:
    """Each row's `k` nearest rows in other groups. Of tied rows, the earlier is nearer."""
    unit, _ = centred(to_numpy(rows), name)
    unit /= np.maximum(np.sqrt(np.vecdot(unit, unit)), np.finfo(float).tiny)[:, None]
    count, groups = len(unit), grouping.numbers
    found, order = np.empty((count, k), np.int64), np.arange(count)
    step = max(FEWEST_QUERIES, COSINES_AT_ONCE // count)
    for start in range(0, count, step):
        queries = slice(start, start + step)
        distances = (-COSINE_STEPS * unit[queries]) @ unit.T
        distances[groups[queries, None] == groups] = 2 * COSINE_STEPS
        # One integer holds the distance and the row, so a partition settles ties too.
        keys = np.rint(distances, out=distances).astype(np.int64)
        keys *= count
        keys += order
        keys.partition(k - 1, axis=1)
        found[queries] = keys[:, :k] % count
    return found


def overlap(first: Indices, second: Indices) -> Array:
    """For each row, the share of its neighbours that both lists hold."""
    both = np.sort(np.hstack([first, second]), axis=1)
    shares: Array = (both[:, 1:] == both[:, :-1]).sum(1) / first.shape[1]
    return shares


def permuted_overlap(first: Indices, second: Indices, grouping: Grouping) -> float:
    """The score when each group of one side takes another's place, with its rows in order."""
    draw, scores = np.random.default_rng(0), []
    count = grouping.numbers.max() + 1
    for _ in range(PERMUTATIONS):
        places = draw.permutation(count)[grouping.numbers]
        # Each group moves on by one place, so none meets itself.
        rows, partners = (np.argsort(p, kind="stable") for p in (places, (places + 1) % count))
        moved = np.empty_like(rows)
        moved[rows] = partners
        scores.append(overlap(moved[first], second[moved]).mean())
    return float(np.mean(scores))


def _block_scores(shares: Array, blocks: Indices) -> BlockScores:
    means = block_means(shares.mean() + BOTH_ENDS * (shares - shares.mean()), blocks)
    rows = {block: int((blocks == block).sum()) for block in means}
    return BlockScores(means, rows, np.zeros((len(means), len(means))))
