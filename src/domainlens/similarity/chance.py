"""What independent rows would score, at the same number of rows and directions."""

from functools import lru_cache

import numpy as np

from domainlens.similarity.arrays import Array
from domainlens.similarity.canonical import singular_values

# The law of the correlations depends on the ratios alone once there are this many.
SIMULATED_DIRECTIONS = 32
SIMULATED_VALUES = 1 << 14


def _draws(p: int, q: int) -> int:
    return max(1, SIMULATED_VALUES // (p * q))


@lru_cache(maxsize=4096)
def mean_correlation(rows: int, kept: tuple[int, int]) -> float:
    """From Edelman and Sutton's bidiagonal model of the Jacobi ensemble, with a fixed seed."""
    few, many = sorted(kept)
    size = min(few, SIMULATED_DIRECTIONS)
    a, b = (many - few) * size / few, (rows - 1 - many - few) * size / few
    order, draws = np.arange(size, 0, -1), _draws(size, size)
    draw = np.random.default_rng(0)
    cosines = draw.beta((a + order) / 2, (b + order) / 2, (draws, size))
    inner = draw.beta(order[1:] / 2, (a + b + 1 + order[1:]) / 2, (draws, size - 1))
    model, steps = np.zeros((draws, size, size)), np.arange(size)
    model[:, steps, steps] = np.sqrt(cosines * np.c_[np.ones(draws), 1 - inner])
    model[:, steps[:-1], steps[1:]] = np.sqrt((1 - cosines[:, :-1]) * inner)
    return float(np.linalg.svd(model, compute_uv=False).mean())


def procrustes_chance(rows: int, x_variances: Array, y_variances: Array) -> float:
    """The score of these two spectra when one side's rows are turned at random."""
    x, y = (np.sqrt(v[: rows - 1] / v.sum()) for v in (x_variances, y_variances))
    draw, scores = np.random.default_rng(0), []
    rest = rows - 1 - len(x)
    height = min(rest, len(y))
    for _ in range(min(_draws(len(x), len(y)), 2048)):
        # A corner of a random rotation; Bartlett's triangle stands in for the remaining rows.
        corner = draw.standard_normal((len(x), len(y)))
        triangle = np.triu(draw.standard_normal((height, len(y))))
        np.fill_diagonal(triangle, np.sqrt(draw.chisquare(rest - np.arange(height))))
        factor = np.linalg.cholesky(corner.T @ corner + triangle.T @ triangle)
        scores.append(singular_values(y[:, None] * np.linalg.solve(factor, corner.T) * x).sum())
    return float(np.mean(scores))
