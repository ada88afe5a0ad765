"""SVCCA of every layer against every other, with each layer decomposed once."""

from typing import Any

import numpy as np

from domainlens.errors import InputError
from domainlens.similarity.arrays import Array, precision
from domainlens.similarity.canonical import singular_values
from domainlens.similarity.chance import mean_correlation
from domainlens.similarity.joint import Side


def _whitened(rows: Any, keep: int | float) -> Any:
    centred = rows.astype(np.float64)
    mean = centred.mean(0)
    centred -= mean
    side = Side.of(centred.T @ centred, mean, len(rows), precision(rows))
    if not side.varies.any():
        raise InputError("a layer is constant over the rows; give more varied text")
    # Whitened columns are perfectly conditioned, so float32 products of them lose nothing.
    return (centred @ side.leading(keep)).astype(np.float32)


def svcca_matrix(xs: list[Any], ys: list[Any], keep: int | float) -> tuple[Array, Array]:
    """Scores and chance as (len(xs), len(ys)) arrays; NaN where the rows are too few."""
    first, second = ([_whitened(rows, keep) for rows in side] for side in (xs, ys))
    scores, chance = np.full((2, len(xs), len(ys)), np.nan)
    for i, j in np.ndindex(scores.shape):
        rows, kept = len(first[i]), (first[i].shape[1], second[j].shape[1])
        if sum(kept) < rows:
            cross = (first[i].T @ second[j]).astype(np.float64)
            scores[i, j] = np.minimum(singular_values(cross), 1).mean()
            chance[i, j] = mean_correlation(rows, kept)
    return scores, chance
