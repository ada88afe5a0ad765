"""A layer in the form from which its score against any other takes one product or less.

Rows are centred and scaled in float64, and whitened if the measure whitens. After that they are
well conditioned, so their float32 products lose nothing.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Protocol, Self

import numpy as np

from domainlens.similarity.arrays import Array, centred, to_numpy
from domainlens.similarity.canonical import nuclear_norm, singular_values, weighted_correlation
from domainlens.similarity.chance import mean_correlation, procrustes_chance
from domainlens.similarity.hsic import hsic, own_hsic
from domainlens.similarity.layer import Layer
from domainlens.similarity.neighbours import Grouping, nearest, overlap, permuted_overlap
from domainlens.similarity.selection import Selection

Scored = tuple[float, Callable[[], float]]  # a score, and how to find its chance
UNSCORED: Scored = np.nan, lambda: np.nan


class Prepared(Protocol):
    def against(self, other: Self) -> Scored: ...


def _product(first: Any, second: Any) -> Array:
    product: Array = (first.T @ second).astype(np.float64)
    return product


def _unit_rows(layer: Any, name: str) -> Any:
    rows, _ = centred(to_numpy(layer), name)
    return (rows / np.linalg.norm(rows)).astype(np.float32)


class Whitened:
    """For SVCCA or, without `keep`, for CCA and PWCCA."""

    def __init__(
        self, layer: Any, name: str, keep: int | float | None = None, weighted: bool = False
    ) -> None:
        whole = Layer(layer, Selection.of(layer), name, keep)
        if keep is None:  # columns of any scale count in full
            directions = replace(whole.side, principal_span=False).span
            self.rows = ((to_numpy(layer) - whole.side.mean) @ directions).astype(np.float32)
            self.loadings = whole.side.scatter @ directions if weighted else None
        else:
            self.rows = np.concatenate(list(whole.whitened()), dtype=np.float32)
            self.loadings = None

    def against(self, other: Self) -> Scored:
        count, kept = len(self.rows), (self.rows.shape[1], other.rows.shape[1])
        if sum(kept) >= count:
            return UNSCORED
        cross = _product(self.rows, other.rows)
        if self.loadings is None:
            score = float(np.minimum(singular_values(cross), 1).mean())
        else:
            score = weighted_correlation(cross, self.loadings)
        return score, partial(mean_correlation, count, kept)


class ForCka:
    def __init__(self, layer: Any, name: str) -> None:
        self.rows = _unit_rows(layer, name)
        self.squares = np.einsum("ij,ij->i", self.rows, self.rows, dtype=np.float64)
        scatter = _product(self.rows, self.rows)
        self.own = own_hsic(scatter, self.squares.sum(), self.squares @ self.squares, len(layer))

    def against(self, other: Self) -> Scored:
        shared = hsic(
            _product(self.rows, other.rows),
            self.squares.sum() * other.squares.sum(),
            self.squares @ other.squares,
            len(self.rows),
        )
        return shared / np.sqrt(self.own * other.own), lambda: 0.0


class ForProcrustes:
    def __init__(self, layer: Any, name: str) -> None:
        self.rows = _unit_rows(layer, name)
        variances = np.linalg.eigvalsh(_product(self.rows, self.rows))[::-1]
        self.variances = variances[variances > 0]

    def against(self, other: Self) -> Scored:
        chance = partial(procrustes_chance, len(self.rows), self.variances, other.variances)
        return nuclear_norm(_product(self.rows, other.rows)), chance


class ForKnn:
    def __init__(self, layer: Any, name: str, grouping: Grouping, k: int) -> None:
        self.grouping, self.nearest = grouping, nearest(layer, grouping, k, name)

    def against(self, other: Self) -> Scored:
        chance = partial(permuted_overlap, self.nearest, other.nearest, self.grouping)
        return float(overlap(self.nearest, other.nearest).mean()), chance
