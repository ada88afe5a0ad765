"""The products of each block of groups, and from them the folds that hold one block out."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from domainlens.similarity.arrays import Array
from domainlens.similarity.sums import NORM_X, ONE, Gram

# From this many directions on, folds are fitted in float32, which whitened rows can afford.
WIDE = 112
SIDES = ((0, 1), (0, 0), (1, 1))

Parts = tuple[Array, ...]  # X'Y, X'X, Y'Y
Directions = tuple[Array, Array]


def fold_dtype(directions: int) -> type:
    return np.float32 if directions >= WIDE else np.float64


@dataclass(frozen=True)
class Fold:
    train: Parts  # about the mean of the training rows
    test: Parts  # about that same mean
    train_rows: int
    test_rows: int
    shifts: Parts  # train + test is the centred total plus the products of these two vectors


@dataclass(frozen=True)
class BlockProducts:
    rows: dict[int, int]
    tests: Parts  # stacked over the blocks, each about the mean of the other blocks
    total: Parts  # about the mean of all rows
    shifts: Parts  # each side's, stacked over the blocks
    scales: Parts | None = None  # factors that the products do not hold yet, one for each entry

    @classmethod
    def of(cls, rows: dict[int, int], products: Parts, sums: Parts) -> Self:
        """From stacked products and sums about the mean of all rows. It takes `products` over."""
        dtype, counts = products[0].dtype, np.array(list(rows.values()))
        total = tuple(part.sum(0, np.float64).astype(dtype) for part in products)
        others = np.maximum(counts.sum() - counts, 1)
        for part, (a, b) in zip(products, SIDES, strict=True):
            for place, weight in enumerate(2 / others + counts / others**2):
                part[place] += np.outer(
                    (weight * sums[a][place]).astype(dtype), sums[b][place].astype(dtype)
                )
        factors = np.sqrt(counts.sum()) / others[:, None]
        return cls(rows, products, total, tuple((side * factors).astype(dtype) for side in sums))

    @classmethod
    def from_grams(cls, grams: dict[int, Gram], mean: Array, along: Directions | None) -> Self:
        split = next(iter(grams.values())).split
        widths = [side.shape[1] for side in along] if along else [split, len(mean) - split]
        dtype = fold_dtype(min(widths)) if along else np.float64
        products = tuple(np.empty((len(grams), widths[a], widths[b]), dtype) for a, b in SIDES)
        sums = tuple(np.empty((len(grams), width)) for width in widths)
        for place, gram in enumerate(grams.values()):
            gram = gram.moved(mean)
            for stack, part, (a, b) in zip(products, gram.parts, SIDES, strict=True):
                stack[place] = along[a].T @ part @ along[b] if along else part
            for side, summed in enumerate(np.split(gram.matrix[ONE, :NORM_X], [split])):
                sums[side][place] = summed @ along[side] if along else summed
        return cls.of({block: gram.rows for block, gram in grams.items()}, products, sums)

    def leading(self, kept: tuple[int, int]) -> Self:
        """The products of each side's first directions."""

        def corners(parts: Parts) -> Parts:
            pairs = zip(parts, SIDES, strict=True)
            return tuple(part[..., : kept[a], : kept[b]] for part, (a, b) in pairs)

        shifts = tuple(side[:, :count] for side, count in zip(self.shifts, kept, strict=True))
        return replace(self, tests=corners(self.tests), total=corners(self.total), shifts=shifts)

    def stretched(self, spreads: Parts) -> Self:
        """The products of rows whose columns are multiplied by `spreads`."""
        dtype = self.total[0].dtype
        scales = tuple(np.outer(spreads[a], spreads[b]).astype(dtype) for a, b in SIDES)
        return replace(self, scales=scales)

    def _scaled(self, parts: Parts) -> Parts:
        return tuple(map(np.multiply, parts, self.scales)) if self.scales else parts

    def fold(self, place: int) -> Fold:
        test, shifts = (tuple(part[place] for part in parts) for parts in (self.tests, self.shifts))
        train = tuple(np.outer(shifts[a], shifts[b]) for a, b in SIDES)
        for part, whole, left_out in zip(train, self.total, test, strict=True):
            part += whole
            part -= left_out
        counts = list(self.rows.values())
        others = sum(counts) - counts[place]
        return Fold(self._scaled(train), self._scaled(test), others, counts[place], shifts)

    def against(self, gradient: Parts) -> Array:
        """The dot product of the gradient with each block's products per row."""
        pairs = zip(self.tests, self._scaled(gradient), strict=True)
        dots = sum(np.vecdot(stack, part).sum(1, np.float64) for stack, part in pairs)
        per_row: Array = dots / np.array(list(self.rows.values()))
        return per_row
