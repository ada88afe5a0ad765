"""Scores fitted on all blocks of groups but one, and measured on that one."""

from collections.abc import Callable

import numpy as np

from domainlens.similarity.arrays import Array
from domainlens.similarity.blocks import BlockScores
from domainlens.similarity.canonical import (
    Canonical,
    polar_factor,
    projection_weights,
    singular_pairs,
)
from domainlens.similarity.folds import WIDE, BlockProducts, Fold, Parts
from domainlens.similarity.threads import in_parallel
from domainlens.similarity.whitening import VANISHING, Whitener

# A held-out variance above this can be found by subtraction in float32.
SAFE_VARIANCE = 1e-2
FOLD_BYTES = 100  # at the peak of a fit, for each entry of X'Y

# A fit's score on the test rows, and how to find its gradient with respect to the three parts.
Fitted = tuple[float, Callable[[], Parts]] | None
Fit = Callable[[Fold], Fitted]


def block_scores(blocks: BlockProducts, fit: Fit, symmetric: bool, spread: bool) -> BlockScores:
    """The held-out score of each block that can be scored and, for their `spread`, how blocks
    move each other's."""
    names, counts = list(blocks.rows), np.array(list(blocks.rows.values()))

    def held_out(place: int) -> tuple[float, Array] | None:
        if not (fitted := fit(blocks.fold(place))):
            return None
        moves = blocks.against(fitted[1]()) if spread else np.zeros(len(names))
        return fitted[0], moves * (counts.sum() - counts[place])

    places, cross = range(len(names) if len(names) > 1 else 0), blocks.total[0]
    wide = min(cross.shape) >= WIDE
    fits = in_parallel(held_out, places, FOLD_BYTES * cross.size) if wide else map(held_out, places)
    found = {place: fitted for place, fitted in enumerate(fits) if fitted}
    if not found:
        return BlockScores({}, {}, np.zeros((0, 0)))
    influence = np.array([moves[list(found)] for _, moves in found.values()]).T
    for axis in (0, 1):
        influence -= influence.mean(axis, keepdims=True)
    np.fill_diagonal(influence, 0)
    scores = {names[place]: score for place, (score, _) in found.items()}
    return BlockScores(scores, {name: blocks.rows[name] for name in scores}, influence, symmetric)


def _column_dots(first: Array, second: Array) -> Array:
    dots: Array = np.einsum("ij,ij->j", first, second)
    return dots


def _test_variances(variates: Array, test: Array, shift: Array) -> Array:
    if variates.dtype == np.float32:
        # All rows have unit scatter, and so have the training rows along a variate.
        found: Array = _column_dots(variates, variates) + (shift @ variates) ** 2 - 1
        if found.min() > SAFE_VARIANCE:
            return found
    return _column_dots(variates, test @ variates)


def canonical_fit(canonical: Canonical, weighted: bool) -> Fit:
    def fit(fold: Fold) -> Fitted:
        xy, xx, yy = fold.train
        x, y = Whitener(xx), Whitener(yy)
        if not x.rank or not y.rank or x.rank + y.rank >= fold.train_rows:
            return None
        right, fitted, left = singular_pairs(y.times(x.times(xy).T))
        a, b = x.transposed_times(left), y.transposed_times(right)
        cross = _column_dots(a, fold.test[0] @ b)
        var_a, var_b = map(_test_variances, (a, b), fold.test[1:], fold.shifts)
        seen = np.minimum(var_a, var_b) > VANISHING[a.itemsize]
        if not seen.any():
            return None
        weights = seen.astype(a.dtype)
        if weighted:
            weights *= projection_weights(canonical.loadings.astype(a.dtype) @ (xx @ a))
        weights /= weights.sum()
        correlations = cross[seen] / np.sqrt(var_a[seen].astype(float) * var_b[seen])

        def gradient() -> Parts:
            halves = (side * np.sqrt(weights * fitted / 2) for side in (a, b))
            return (a * weights) @ b.T, *(-(half @ half.T) for half in halves)

        return float(np.average(correlations, weights=weights[seen].astype(float))), gradient

    return fit


def _dot(first: Array, second: Array) -> float:
    return float(np.vecdot(first, second).sum(dtype=np.float64))


def cka_fit(fold: Fold) -> Fitted:
    """CKA from pairs of one training and one test row, which no group can bias."""
    xy, xx, yy = map(_dot, fold.train, fold.test)
    if min(xx, yy) <= 0:
        return None

    def gradient() -> Parts:
        own_xy, own_xx, own_yy = map(_dot, fold.train, fold.train)
        norm = own_xx**0.5 * own_yy**0.5
        half = -own_xy / norm / 2
        return tuple(map(np.multiply, fold.train, (1 / norm, half / own_xx, half / own_yy)))

    return xy / xx**0.5 / yy**0.5, gradient


def procrustes_fit(fold: Fold) -> Fitted:
    traces = (float(np.trace(part, dtype=float)) for part in (*fold.train[1:], *fold.test[1:]))
    train_x, train_y, test_x, test_y = traces
    if min(train_x, train_y, test_x, test_y) <= 0:
        return None
    rotation, aligned = polar_factor(fold.train[0])

    def gradient() -> Parts:
        norm = (train_x * train_y) ** 0.5
        x, y = (np.eye(width, dtype=rotation.dtype) for width in rotation.shape)
        half = -aligned / norm / 2
        return rotation / norm, x * (half / train_x), y * (half / train_y)

    return _dot(rotation, fold.test[0]) / (test_x * test_y) ** 0.5, gradient
