"""Scores of blocks of groups, and their spread. docs/similarity.md derives the correction."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from domainlens.similarity.arrays import Array

MIN_BLOCKS = 3


@dataclass(frozen=True)
class BlockScores:
    scores: dict[int, float]
    rows: dict[int, int]
    influence: Array  # [i, j]: how leaving block j out of the fit moves the score on block i
    symmetric: bool = False  # whether a score leans on its training rows as on its test rows

    def __sub__(self, other: "BlockScores") -> "BlockScores":
        scores = {block: score - other.scores[block] for block, score in self.scores.items()}
        return BlockScores(scores, self.rows, self.influence - other.influence, self.symmetric)

    def replicates(self) -> dict[int, float]:
        """The scores, spread so that they can be treated as independent draws.

        Each block trains the others' fits, which correlates the scores: on independent data their
        plain standard error is a third too small. How block j moves the fit that is tested on
        block i, times the reverse, estimates that covariance. The blocks of a symmetric score
        show only half of its first-order spread.
        """
        count, values = len(self.scores), np.array(list(self.scores.values()))
        mean, plain_variance = values.mean(), values.var(ddof=1) / count
        if plain_variance > 0:
            covariance = max(0.0, float((self.influence * self.influence.T).sum())) / count**2
            second_order = min(covariance / plain_variance, count)
            unseen = (2 * (count - 1) / (count - 2)) ** 2 - 1
            first_order = unseen * max(0.0, 1 - second_order) * self.symmetric
            values = mean + (values - mean) * np.sqrt(1 + second_order + first_order)
        return dict(zip(self.scores, values.tolist(), strict=True))


def block_means(values: Any, blocks: Any) -> dict[int, float]:
    """Weighted by size, so that they average to the plain mean."""
    mean, present = values.mean(), np.unique(blocks).tolist()
    weight = len(present) / len(values)
    return {block: mean + (values[blocks == block] - mean).sum() * weight for block in present}
