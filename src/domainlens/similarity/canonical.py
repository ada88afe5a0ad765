"""Canonical correlations between two sets of whitened directions."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from domainlens.errors import InputError
from domainlens.similarity.arrays import Array
from domainlens.similarity.joint import Joint

# Below this share of the largest, a value's direction is lost in the rounding of its square.
NEGLIGIBLE = 3e-6
# Below this share, the value itself is.
UNRELATED = 1e-7


def singular_values(matrix: Array) -> Array:
    """Largest first, to 1e-8 of the largest, in a third of an SVD's time."""
    narrow = matrix if len(matrix) <= matrix.shape[1] else matrix.T
    return np.sqrt(np.maximum(np.linalg.eigvalsh(narrow @ narrow.T)[::-1], 0))


def nuclear_norm(matrix: Array) -> float:
    values = singular_values(matrix)
    if values[-1] <= NEGLIGIBLE * values[0]:
        values = np.linalg.svd(matrix, compute_uv=False)
    return float(values.sum())


def _squared_spectrum(matrix: Array) -> tuple[Array, Array]:
    """The squared singular values, largest first, and the left vectors; always in float64."""
    exact = matrix.astype(np.float64, copy=False)
    exact = exact @ exact.T
    squares, left = np.linalg.eigh(exact)
    return squares[::-1], left[:, ::-1]


def singular_pairs(matrix: Array) -> tuple[Array, Array, Array]:
    """A thin SVD as (left, values, right), through the faster symmetric solver where it can be."""
    if len(matrix) > matrix.shape[1]:
        return singular_pairs(matrix.T)[::-1]
    squares, left = _squared_spectrum(matrix)
    if squares[-1] <= NEGLIGIBLE**2 * squares[0]:
        left, values, right = np.linalg.svd(matrix, full_matrices=False)
        return left, values, right.T
    left = left.astype(matrix.dtype, order="C")
    right = matrix.T @ left
    right /= np.sqrt(np.einsum("ij,ij->j", right, right))
    return left, np.sqrt(squares).astype(matrix.dtype), right


def polar_factor(matrix: Array) -> tuple[Array, float]:
    """The rotation that is closest to the matrix, and their dot product. A direction that the
    matrix hardly relates has no rotation."""
    if len(matrix) > matrix.shape[1]:
        rotation, aligned = polar_factor(matrix.T)
        return rotation.T.copy(), aligned
    squares, left = _squared_spectrum(matrix)
    related = squares > UNRELATED**2 * squares[0]
    left, values = left[:, related], np.sqrt(squares[related])
    right = left.T @ matrix / values[:, None]
    return left.astype(matrix.dtype) @ right.astype(matrix.dtype), float(values.sum())


def projection_weights(loadings: Array) -> Array:
    """PWCCA's weights from X'h, the first side's columns against its unit canonical variates."""
    weights: Array = np.abs(loadings).sum(0)
    return weights / weights.sum()


def weighted_correlation(cross: Array, loadings: Array) -> float:
    """PWCCA, from the cross product of whitened directions and the first side's loadings."""
    left, values, _ = singular_pairs(cross)
    return float(projection_weights(loadings @ left) @ np.minimum(values, 1))


class Canonical:
    def __init__(self, joint: Joint, x: Array, y: Array) -> None:
        # Without the cache that holds this object: a cycle would keep all its matrices alive.
        self.joint, self.x, self.y = replace(joint, cache={}), x, y
        self.kept = (x.shape[1], y.shape[1])
        if not all(self.kept):
            raise InputError("the rows do not vary along the directions kept; keep more")
        if sum(self.kept) >= joint.rows:
            raise InputError(
                f"{joint.rows} rows are too few for {self.kept[0]} and {self.kept[1]} directions: "
                "any data would correlate perfectly. Give more rows, keep fewer or use CKA"
            )
        self.cross = x.T @ joint.cross @ y

    @classmethod
    def of(cls, joint: Joint, keep: int | float | None) -> "Canonical":
        """On the leading directions or, without `keep`, on all."""
        key = (type(keep), keep)
        if key not in joint.cache:
            if keep is None:
                x, y = joint.x.span, joint.y.span
            elif joint.whole:
                x = joint.x.spanned(joint.whole.x.leading(keep))
                y = joint.y.spanned(joint.whole.y.leading(keep))
            else:
                x, y = joint.x.leading(keep), joint.y.leading(keep)
            joint.cache[key] = cls(joint, x, y)
        found: Canonical = joint.cache[key]
        return found

    @property
    def condition(self) -> float:
        """How nearly the columns of either side, each at unit scale, cancel out."""
        sides = ((self.joint.x, self.x), (self.joint.y, self.y))
        return max(float((side.scatter.diagonal() @ w**2).max()) for side, w in sides) ** 0.5

    @cached_property
    def correlations(self) -> Array:
        return np.minimum(singular_values(self.cross), 1)

    @cached_property
    def loadings(self) -> Array:
        return self.joint.x.scatter @ self.x

    @cached_property
    def weighted(self) -> float:
        return weighted_correlation(self.cross, self.loadings)
