"""Layers whose rows can be read twice: once to decompose each, and once to multiply a pair.

A layer is decomposed once for all its pairs. A pair's whitened products then serve every measure:
SVCCA takes a corner of them, and CKA and Procrustes stretch them back to the layers' own spreads.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from domainlens.errors import InputError
from domainlens.similarity.arrays import Array, precision, to_numpy
from domainlens.similarity.folds import SIDES, BlockProducts, Directions, fold_dtype
from domainlens.similarity.huge_rows import NormCounts
from domainlens.similarity.joint import Joint, Side
from domainlens.similarity.selection import Selection
from domainlens.similarity.sums import near_mean, not_finite
from domainlens.similarity.threads import in_parallel

# Directions with less than this share of the largest variance are found in float64.
WEAK = 1e-6
PRODUCT_ROWS = 8192
# Whitened rows up to this size are kept for the layer's next pair.
HELD_BYTES = 600 << 20


def decomposition_bytes(width: int) -> int:
    return 48 * width**2


class Layer:
    def __init__(
        self,
        array: Any,
        selection: Selection,
        name: str,
        keep: int | float | None = None,
        hold: bool = False,
    ) -> None:
        """With `keep`, it serves SVCCA with that rule alone. `array` needs a shape and slices."""
        self._array, self.selection, self.rows = array, selection, selection.rows
        if self.rows < 2:
            raise InputError(f"{self.rows} rows are too few to compare; give more")
        self.side = self._decomposable(name)
        self.side.require_variation(name)
        directions = self.side.leading(array.shape[-1] if keep is None else keep)
        self.variances = self.side.principal[0][: directions.shape[1]]
        self.width, self.dtype = len(self.variances), fold_dtype(array.shape[-1])
        # Unit variance keeps float32 in its range, whatever the scale of the input.
        self._unit = float(np.sqrt(self.rows / self.variances[0]))
        strong = int((self.variances > WEAK * self.variances[0]).sum())
        self._strong: Array = (directions[:, :strong] / self._unit).astype(self.dtype)
        self._weak = directions[:, strong:] / self._unit
        self._held = None
        self.squares = np.empty(self.rows)  # of the centred rows' norms, once they are whitened
        if hold and self.rows * self.width * self._strong.itemsize <= HELD_BYTES:
            self._held = list(self.whitened())

    def _decomposable(self, name: str) -> Side:
        origin: Any = None
        width, norms = self._array.shape[-1], NormCounts()
        scatter, total = np.zeros((width, width)), np.zeros(width)
        with np.errstate(all="ignore"):
            for chunk in self.selection.chunks(self._array):
                spacing, rows = precision(chunk), to_numpy(chunk)
                norms.add(rows)
                origin = near_mean(rows) if origin is None else origin
                rows = np.subtract(rows, origin, dtype=np.float64)
                scatter += rows.T @ rows
                total += rows.sum(0)
            if not np.isfinite(np.trace(scatter) ** 2):
                raise not_finite(name)
        scatter -= np.outer(total, total / self.rows)
        self.huge_rows = norms.huge
        return Side.of(scatter, origin + total / self.rows, self.rows, spacing, principal_span=True)

    def whitened(self) -> Iterator[Array]:
        """The rows along the principal directions, chunk by chunk, with unit scatter in all."""
        if self._held is not None:
            yield from self._held
            return
        for part in self.selection.parts(PRODUCT_ROWS):
            rows = to_numpy(self.selection.take(self._array, part))
            found: Array = np.empty((len(rows), self.width), self.dtype)
            for start in range(0, len(rows), step := PRODUCT_ROWS // 8):
                piece, strong = slice(start, start + step), self._strong.shape[1]
                centred = np.subtract(rows[piece], self.side.mean, dtype=np.float64)
                self.squares[part][piece] = np.vecdot(centred, centred)
                centred *= self._unit
                found[piece, :strong] = centred.astype(self.dtype, copy=False) @ self._strong
                found[piece, strong:] = centred @ self._weak
            yield found

    @property
    def loadings(self) -> Array:
        """What turns whitened rows back into centred ones."""
        loadings: Array = self.side.principal[1][:, : self.width] * np.sqrt(self.variances)
        return loadings


class LayerPair:
    """What the measures take in place of `Moments`. `blocks` gives each row's block of groups.
    Without `spread`, held-out scores come sooner and their intervals are too narrow to show."""

    def __init__(self, x: Layer, y: Layer, blocks: Any = None, spread: bool = True) -> None:
        self.rows, self.huge_rows = x.rows, (x.huge_rows, y.huge_rows)
        along = None
        if blocks is None:
            chunks = zip(x.whitened(), y.whitened(), strict=True)
            cross: Any = sum((a.T @ b).astype(np.float64) for a, b in chunks)
        else:
            products = _block_products(x, y, blocks)
            cross = products.total[0]
            along = partial(_along, products, x.variances, y.variances)
        squares = np.stack([x.squares, y.squares])
        cross = x.loadings @ cross @ y.loadings.T
        self.joint = Joint(self.rows, x.side, y.side, cross, squares @ squares.T, along)
        self.joint.spread = spread


def _block_products(x: Layer, y: Layer, blocks: Any) -> BlockProducts:
    names, places, counts = np.unique(blocks, return_inverse=True, return_counts=True)
    widths, dtype = (x.width, y.width), np.result_type(x.dtype, y.dtype)
    products = tuple(np.zeros((len(names), widths[a], widths[b]), dtype) for a, b in SIDES)
    sums = tuple(np.zeros((len(names), width)) for width in widths)

    def add(chunk: list[Array], owners: Any, place: int) -> None:
        sides = [side[owners == place].astype(dtype, copy=False) for side in chunk]
        for stack, (a, b) in zip(products, SIDES, strict=True):
            stack[place] += sides[a].T @ sides[b]
        for stack, side in zip(sums, sides, strict=True):
            stack[place] += side.sum(0)

    readers, chunk_bytes = [x.whitened(), y.whitened()], 8 * PRODUCT_ROWS * max(widths)
    for part in x.selection.parts(PRODUCT_ROWS):
        adding = partial(add, list(in_parallel(next, readers, chunk_bytes)), places[part])
        list(in_parallel(adding, np.unique(places[part]).tolist(), chunk_bytes))
    return BlockProducts.of(dict(zip(names.tolist(), counts.tolist(), strict=True)), products, sums)


def _along(
    products: BlockProducts, x: Array, y: Array, directions: Directions | None
) -> BlockProducts:
    """A layer's directions are always its leading principal ones. `x` and `y` are variances."""
    if directions is None:
        return products.stretched((np.sqrt(x / x[0]), np.sqrt(y / y[0])))
    return products.leading((directions[0].shape[1], directions[1].shape[1]))
