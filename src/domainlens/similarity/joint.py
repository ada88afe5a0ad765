"""Centred moments, and each side's directions, computed once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from domainlens.errors import InputError
from domainlens.similarity.arrays import Array
from domainlens.similarity.sums import Gram

EPS64, EPS32 = float(np.finfo(np.float64).eps), float(np.finfo(np.float32).eps)
# Past this ratio of variances, columns are brought to one scale before they are decomposed.
WELL_CONDITIONED = 1e7


@dataclass(frozen=True)
class Side:
    scatter: Array  # X'X about the mean
    noise: Array  # per column, the scatter that rounding of the input could explain

    @classmethod
    def of(cls, scatter: Array, mean: Array, rows: int, spacing: float) -> "Side":
        # Storing a value rounds it once; float32 arithmetic before that adds a few roundings.
        spread = np.maximum(scatter.diagonal(), 0)
        stored = (spacing / 2) ** 2 * (spread + rows * mean**2)
        return cls(scatter, stored + (4 * min(spacing, EPS32)) ** 2 * spread)

    @property
    def varies(self) -> Any:
        return self.scatter.diagonal() > self.noise

    @cached_property
    def eigen(self) -> tuple[Array, Array]:
        """Variances, largest first, and their directions."""
        values, vectors = np.linalg.eigh(self.scatter)
        return values[::-1].copy(), vectors[:, ::-1].copy()

    @cached_property
    def principal(self) -> tuple[Array, Array]:
        """`eigen` without the directions that are rounding noise."""
        return above_noise(*self.eigen, self.noise)

    def leading(self, keep: int | float) -> Array:
        """Whitened principal directions: `keep` of them, or the fewest that hold that share."""
        values, vectors = self.principal
        if isinstance(keep, float):
            held = np.cumsum(values)
            keep = int(np.searchsorted(held, keep * held[-1])) + 1
        whitened: Array = vectors[:, :keep] / np.sqrt(values[:keep])
        return whitened

    @cached_property
    def span(self) -> Array:
        """Whitened directions for everything that the columns span, whatever their scales."""
        values, _ = self.principal
        varies = self.varies
        if len(values) == varies.sum() and values[0] < WELL_CONDITIONED * values[-1]:
            return self.leading(len(values))
        scale = np.zeros(len(varies))
        scale[varies] = self.scatter.diagonal()[varies] ** -0.5
        return self.spanned(np.diag(scale)[:, varies])

    def spanned(self, directions: Array) -> Array:
        """Whitened directions for what these rows span of `directions`."""
        values, vectors = np.linalg.eigh(directions.T @ self.scatter @ directions)
        values, vectors = above_noise(values, directions @ vectors, self.noise)
        whitened: Array = vectors / np.sqrt(values)
        return whitened


def above_noise(values: Array, vectors: Array, noise: Array) -> tuple[Array, Array]:
    floor = 8 * EPS64 * np.sqrt(len(values)) * values.max()
    real = values > np.maximum(noise @ vectors**2, floor)
    return values[real], vectors[:, real]


class Joint:
    def __init__(
        self,
        gram: Gram,
        spacing: tuple[float, float],
        blocks: dict[int, Gram] | None = None,
        whole: "Joint | None" = None,
    ) -> None:
        """`gram` is centred. `whole` holds all rows where these are a subset."""
        self.gram, self.rows, self.blocks, self.whole = gram, gram.rows, blocks, whole
        self.cross, *scatters = gram.parts
        means = np.split(gram.origin, [gram.split])
        self.x, self.y = (
            Side.of(scatter, mean, self.rows, eps)
            for scatter, mean, eps in zip(scatters, means, spacing, strict=True)
        )
        for name, side in (("x", self.x), ("y", self.y)):
            if not side.varies.any():
                raise InputError(f"{name} is constant over the rows, so it has nothing to compare")
        self.cache: dict[Any, Any] = {}
