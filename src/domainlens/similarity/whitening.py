"""The whitener of a fold's training rows, whose scatter is close to the identity."""

from itertools import pairwise

import numpy as np

from domainlens.similarity.arrays import Array

# In directions whitened on all rows, less scatter than this is no scatter, by bytes per value.
VANISHING = {8: 1e-9, 4: 1e-5}
BAND = 160  # rows of a triangular matrix that are multiplied together, without their zeros


class Whitener:
    """A matrix W with W S W' = I. It is lower triangular unless S lacks some directions."""

    def __init__(self, scatter: Array) -> None:
        vanishing, size = VANISHING[scatter.itemsize], len(scatter)
        try:
            self._matrix = _inverse_factor(scatter)
            # The sum of its squares is that of the inverses of the eigenvalues.
            triangular = float(np.vdot(self._matrix, self._matrix)) < 1 / vanishing
        except np.linalg.LinAlgError:
            triangular = False
        if not triangular:
            values, vectors = np.linalg.eigh(scatter)
            self._matrix = (vectors[:, values > vanishing] / np.sqrt(values[values > vanishing])).T
        self.rank = len(self._matrix)
        edges = np.linspace(0, size, size // BAND + 1, dtype=int)
        self._bands = list(pairwise(edges)) if triangular else []

    def times(self, other: Array) -> Array:
        if not self._bands:
            return self._matrix @ other
        product = np.empty(other.shape, other.dtype)
        for start, end in self._bands:
            np.matmul(self._matrix[start:end, :end], other[:end], out=product[start:end])
        return product

    def transposed_times(self, other: Array) -> Array:
        if not self._bands:
            return self._matrix.T @ other
        product = np.empty(other.shape, other.dtype)
        for start, end in self._bands:
            np.matmul(self._matrix[start:, start:end].T, other[start:], out=product[start:end])
        return product


def _inverse_factor(scatter: Array) -> Array:
    """The inverse of the Cholesky factor, by halves, so that nearly all the work is products."""
    half = len(scatter) // 2
    if half < 24:
        return np.linalg.inv(np.linalg.cholesky(scatter))
    inverse = np.zeros_like(scatter)
    inverse[:half, :half] = first = _inverse_factor(scatter[:half, :half])
    below = scatter[half:, :half] @ first.T
    inverse[half:, half:] = second = _inverse_factor(scatter[half:, half:] - below @ below.T)
    inverse[half:, :half] = -second @ (below @ first)
    return inverse
