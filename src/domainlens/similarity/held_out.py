"""Scores fitted on all blocks of groups but one, and measured on that one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from domainlens.similarity.arrays import Array
from domainlens.similarity.blocks import BlockScores
from domainlens.similarity.canonical import Canonical, projection_weights, singular_pairs
from domainlens.similarity.joint import Joint
from domainlens.similarity.sums import NORM_X, ONE

# In directions whitened on all rows, less scatter than this is no scatter.
VANISHING = 1e-9

Parts = tuple[Array, Array, Array]  # X'Y, X'X, Y'Y


@dataclass(frozen=True)
class Fold:
    train: Parts  # about the mean of the training rows
    test: Parts  # about that same mean
    train_rows: int
    test_rows: int


# A fit's score on the test rows, and the gradient of the score with respect to the three parts.
Fit = Callable[[Fold], tuple[float, Parts] | None]


def _folds(joint: Joint, directions: tuple[Array, Array] | None) -> Iterator[tuple[int, Fold]]:
    def project(parts: Parts) -> Parts:
        if directions is None:
            return parts
        x, y = directions
        return x.T @ parts[0] @ y, x.T @ parts[1] @ x, y.T @ parts[2] @ y

    total = project(joint.gram.parts)
    for block, gram in (joint.blocks or {}).items():
        others = joint.rows - gram.rows
        if not others:
            return
        apart = (gram.mean - joint.gram.origin) * (joint.rows / others)
        about_train = gram.moved(gram.mean - apart)
        test = project(about_train.parts)
        # The total about the training mean is the centred total and a rank-1 term.
        x, y = np.split(about_train.matrix[ONE, :NORM_X] / np.sqrt(joint.rows), [gram.split])
        if directions is not None:
            x, y = x @ directions[0], y @ directions[1]
        xy, xx, yy = (
            whole + np.outer(*pair) - part
            for whole, pair, part in zip(total, ((x, y), (x, x), (y, y)), test, strict=True)
        )
        yield block, Fold((xy, xx, yy), test, others, gram.rows)


def block_scores(
    joint: Joint, fit: Fit, directions: tuple[Array, Array] | None, symmetric: bool
) -> BlockScores:
    """The held-out score of each block that can be scored, and how blocks move each other's."""
    scores, rows, gradients, tests = {}, {}, [], []
    for block, fold in _folds(joint, directions):
        if fitted := fit(fold):
            scores[block], rows[block] = fitted[0], fold.test_rows
            gradients.append(_flat(fitted[1]) * fold.train_rows)
            tests.append(_flat(fold.test) / fold.test_rows)
    if not scores:
        return BlockScores({}, {}, np.zeros((0, 0)))
    for vectors in (gradients, tests):
        centre = sum(vectors) / len(scores)
        for vector in vectors:
            vector -= centre
    influence = np.array([[test @ gradient for gradient in gradients] for test in tests])
    np.fill_diagonal(influence, 0)
    return BlockScores(scores, rows, influence, symmetric)


def _flat(parts: Parts) -> Array:
    return np.concatenate([part.ravel() for part in parts])


def _whitener(scatter: Array) -> Array:
    try:
        factor = np.linalg.cholesky(scatter)
        if factor.diagonal().min() ** 2 > 1e3 * VANISHING:
            return _lower_inverse(factor).T
    except np.linalg.LinAlgError:
        pass  # the training rows span fewer directions than all rows do
    values, vectors = np.linalg.eigh(scatter)
    whitened: Array = vectors[:, values > VANISHING] / np.sqrt(values[values > VANISHING])
    return whitened


def _lower_inverse(factor: Array) -> Array:
    """By halves, which is several times faster than NumPy's general inverse."""
    half = len(factor) // 2
    if half < 24:
        return np.linalg.inv(factor)
    inverse = np.zeros_like(factor)
    inverse[:half, :half] = first = _lower_inverse(factor[:half, :half])
    inverse[half:, half:] = second = _lower_inverse(factor[half:, half:])
    inverse[half:, :half] = -second @ factor[half:, :half] @ first
    return inverse


def canonical_fit(canonical: Canonical, weighted: bool) -> Fit:
    def fit(fold: Fold) -> tuple[float, Parts] | None:
        xy, xx, yy = fold.train
        x, y = _whitener(xx), _whitener(yy)
        if not x.size or not y.size or x.shape[1] + y.shape[1] >= fold.train_rows:
            return None
        left, fitted, right = singular_pairs(x.T @ xy @ y)
        a, b = x @ left, y @ right
        pairs = ((a, b), (a, a), (b, b))
        cross, var_a, var_b = (
            np.einsum("ij,ij->j", u, part @ v)
            for part, (u, v) in zip(fold.test, pairs, strict=True)
        )
        seen = (var_a > VANISHING) & (var_b > VANISHING)
        if not seen.any():
            return None
        weights = seen * (projection_weights(canonical.loadings @ (xx @ a)) if weighted else 1.0)
        weights /= weights.sum()
        score = weights[seen] @ (cross[seen] / np.sqrt(var_a[seen] * var_b[seen]))
        half_a, half_b = (side * np.sqrt(weights * fitted / 2) for side in (a, b))
        return float(score), ((a * weights) @ b.T, -(half_a @ half_a.T), -(half_b @ half_b.T))

    return fit


def cka_fit(fold: Fold) -> tuple[float, Parts] | None:
    """CKA from pairs of one training and one test row, which no group can bias."""
    xy, xx, yy = (np.vdot(train, test) for train, test in zip(fold.train, fold.test, strict=True))
    if min(xx, yy) <= 0:
        return None
    own_xy, own_xx, own_yy = (np.vdot(part, part) for part in fold.train)
    norm = np.sqrt(own_xx) * np.sqrt(own_yy)
    half = -own_xy / norm / 2
    gradient = (
        fold.train[0] / norm,
        fold.train[1] * (half / own_xx),
        fold.train[2] * (half / own_yy),
    )
    return float(xy / np.sqrt(xx) / np.sqrt(yy)), gradient


def procrustes_fit(fold: Fold) -> tuple[float, Parts] | None:
    train_x, train_y, test_x, test_y = (np.trace(p) for p in (*fold.train[1:], *fold.test[1:]))
    if min(train_x, train_y, test_x, test_y) <= 0:
        return None
    left, values, right = singular_pairs(fold.train[0])
    # A direction that the training rows do not relate has no rotation to test.
    related = values > VANISHING * values[0]
    rotation, norm = left[:, related] @ right[:, related].T, np.sqrt(train_x * train_y)
    half = -values.sum() / norm / 2
    gradient = (
        rotation / norm,
        np.eye(len(left)) * (half / train_x),
        np.eye(len(right)) * (half / train_y),
    )
    return float(np.vdot(rotation, fold.test[0]) / np.sqrt(test_x * test_y)), gradient
