"""Centred moments, and each side's directions, computed once."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from domainlens.errors import InputError
from domainlens.similarity.arrays import Array
from domainlens.similarity.folds import BlockProducts, Directions
from domainlens.similarity.sums import NORM_X, ONE, Gram

EPS64, EPS32 = float(np.finfo(np.float64).eps), float(np.finfo(np.float32).eps)
# Past this ratio of variances, columns are brought to one scale before they are decomposed.
WELL_CONDITIONED = 1e7


@dataclass(frozen=True)
class Side:
    scatter: Array  # X'X about the mean
    noise: Array  # per column, the scatter that rounding of the input could explain
    mean: Array
    principal_span: bool = False  # whether `span` must be made of the principal directions

    @classmethod
    def of(
        cls, scatter: Array, mean: Array, rows: int, spacing: float, principal_span: bool = False
    ) -> "Side":
        # Storing a value rounds it once; float32 arithmetic before that adds a few roundings.
        spread = np.maximum(scatter.diagonal(), 0)
        stored = (spacing / 2) ** 2 * (spread + rows * mean**2)
        noise = stored + (4 * min(spacing, EPS32)) ** 2 * spread
        return cls(scatter, noise, mean, principal_span)

    def require_variation(self, name: str) -> None:
        if not self.varies.any():
            raise InputError(f"{name} is constant over the rows, so it has nothing to compare")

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
        whole = len(values) == varies.sum() and values[0] < WELL_CONDITIONED * values[-1]
        if whole or self.principal_span:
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
    return (values, vectors) if real.all() else (values[real], vectors[:, real])


@dataclass(eq=False)
class Joint:
    rows: int
    x: Side
    y: Side
    cross: Array  # X'Y about the means
    norm_products: Array  # 2 x 2: the dot products of the two sides' squared row norms
    # Each block's products along some whitened directions or, given None, at their own scale.
    blocks: Callable[[Directions | None], BlockProducts] | None = None
    whole: "Joint | None" = None  # all rows, where these are a subset
    spread: bool = True  # whether held-out scores need their interval
    cache: dict[Any, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        gram: Gram,
        spacing: tuple[float, float],
        blocks: dict[int, Gram] | None = None,
        whole: "Joint | None" = None,
    ) -> Self:
        """`gram` is centred."""
        cross, *scatters = gram.parts
        means = np.split(gram.origin, [gram.split])
        x, y = map(Side.of, scatters, means, (gram.rows, gram.rows), spacing)
        x.require_variation("x")
        y.require_variation("y")
        along = partial(BlockProducts.from_grams, blocks, gram.origin) if blocks else None
        return cls(gram.rows, x, y, cross, gram.matrix[NORM_X:ONE, NORM_X:ONE], along, whole)
