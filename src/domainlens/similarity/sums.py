"""Running sums of products over rows: all that any measure needs from the data.

A row becomes z = (x, y, |x|^2, |y|^2, 1), measured from an origin near the mean, and the sums are
the Gram matrix of z. Moving the origin is linear in z, so sums merge and centre exactly, squared
norms included.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from domainlens.errors import InputError
from domainlens.similarity.arrays import Array, library, to_numpy

CHUNK_VALUES = 6 << 20
PENDING_ROWS = 1024
NORM_X, NORM_Y, ONE = -3, -2, -1


def chunk_rows(width: int) -> int:
    return min(8192, max(1024, CHUNK_VALUES // width))


def fill_rows(z: Any, x: Any, y: Any, origin: Any) -> Any:
    """Write the rows z of x and y, in z's precision and on its device."""
    xp, split = library(z), x.shape[1]
    for side, columns, norm in ((x, slice(split), NORM_X), (y, slice(split, NORM_X), NORM_Y)):
        xp.subtract(side, origin[norm - NORM_X], out=z[:, columns])
        z[:, norm] = xp.linalg.vecdot(z[:, columns], z[:, columns])
    z[:, ONE] = 1
    return z


@dataclass(frozen=True)
class Gram:
    matrix: Array
    origin: Array
    split: int  # the width of x

    @property
    def rows(self) -> int:
        return round(self.matrix[ONE, ONE])

    @property
    def mean(self) -> Array:
        mean: Array = self.origin + self.matrix[ONE, :NORM_X] / self.rows
        return mean

    @property
    def parts(self) -> tuple[Array, Array, Array]:
        """X'Y, X'X and Y'Y about the origin."""
        x, y = slice(self.split), slice(self.split, NORM_X)
        return self.matrix[x, y], self.matrix[x, x], self.matrix[y, y]

    def moved(self, origin: Array) -> "Gram":
        """The sums of z - shift, where |x - s|^2 = |x|^2 - 2 s.x + |s|^2."""
        shift, matrix = np.r_[origin - self.origin, 0, 0, 0], self.matrix.copy()
        sides = ((slice(self.split), NORM_X), (slice(self.split, NORM_X), NORM_Y))
        for view in (matrix, matrix.T):
            for columns, norm in sides:
                part = shift[columns]
                view[norm] += (part @ part) * view[ONE] - 2 * part @ view[columns]
        # Both sides of the shift in one rank-2 product.
        edge = matrix[ONE] - 0.5 * matrix[ONE, ONE] * shift
        matrix -= np.stack([shift, edge], 1) @ np.stack([edge, shift])
        return Gram(matrix, origin, self.split)

    @staticmethod
    def centred_sum(grams: Iterable["Gram"]) -> "Gram":
        first, *others = grams = list(grams)
        rows = sum(gram.rows for gram in grams)
        mean = first.mean + sum((gram.mean - first.mean) * (gram.rows / rows) for gram in others)
        total = first.moved(mean)
        for gram in others:
            np.add(total.matrix, gram.moved(mean).matrix, out=total.matrix)
        return total


class Sums:
    """Accumulates in float64, on the device of the rows."""

    def __init__(self) -> None:
        self.rows = 0
        self._matrix: Any = None
        self._origin: Any = None
        self._pending: list[tuple[Any, Any]] = []
        self._waiting = 0

    def add(self, x: Any, y: Any) -> None:
        """Small batches wait for more, since each product costs the width squared."""
        if self._matrix is not None or self._pending:
            x, y = (self._beside(side) for side in (x, y))
        self.rows += len(x)
        self._waiting += len(x)
        if self._waiting < PENDING_ROWS:
            x, y = (library(side).asarray(side, copy=True) for side in (x, y))
        self._pending.append((x, y))
        if self._waiting >= PENDING_ROWS:
            self._flush()

    def _beside(self, rows: Any) -> Any:
        held = self._pending[0][0] if self._pending else self._matrix
        xp = library(held)
        return to_numpy(rows) if xp is np else xp.asarray(rows, device=held.device)

    def _flush(self) -> None:
        if not self._pending:
            return
        first = self._pending[0][0]
        xp, width = library(first), sum(side.shape[1] for side in self._pending[0])
        if self._origin is None:
            self._origin = [near_mean(side) for side in self._pending[0]]
        z = xp.empty((self._waiting, width + 3), dtype=xp.float64, device=first.device)
        start = 0
        with np.errstate(all="ignore"):  # `gram` names what is not finite
            for x, y in self._pending:
                fill_rows(z[start : start + len(x)], x, y, self._origin)
                start += len(x)
            product = z.T @ z
            if self._matrix is not None:
                product += self._matrix  # never into the old matrix, which a result may hold
        self._matrix = product
        self._pending, self._waiting = [], 0

    def gram(self) -> Gram:
        self._flush()
        origin = [to_numpy(side) for side in self._origin]
        gram = Gram(to_numpy(self._matrix), np.concatenate(origin), len(origin[0]))
        for name, norm in (("x", NORM_X), ("y", NORM_Y)):
            if not np.isfinite(gram.matrix[norm, norm]):
                raise not_finite(name)
        return gram

    @classmethod
    def of(cls, gram: Gram) -> Self:
        sums = cls()
        sums.rows, sums._matrix = gram.rows, gram.matrix
        sums._origin = np.split(gram.origin, [gram.split])
        return sums


def near_mean(rows: Any) -> Any:
    """The mean, taken so that a constant column gives its value exactly."""
    xp = library(rows)
    sample = xp.asarray(rows[:: max(1, len(rows) // 256)], dtype=xp.float64)
    with np.errstate(all="ignore"):
        return sample[0] + (sample - sample[0]).mean(0)


def not_finite(name: str) -> InputError:
    return InputError(f"{name} holds a NaN, an infinity or a value above 1e70; drop those rows")
