"""Moments from float32 products, at twice the speed, where their error is known to be harmless.

Rounding error is measured, not assumed: a sample of rows is multiplied in both precisions. Each
chunk is scaled by a factor of its own, so chunks round independently even where values repeat,
and their errors add in quadrature. Perturbation theory turns that error into a bound on the
score. If the bound is above TOLERANCE, the caller starts over in float64.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from domainlens.similarity.arrays import Array, on_gpu, precision, to_numpy
from domainlens.similarity.canonical import Canonical
from domainlens.similarity.joint import EPS32, Joint, Side
from domainlens.similarity.sums import NORM_X, ONE, Gram, chunk_rows, fill_rows

TOLERANCE, DEVIATIONS = 1e-6, 5
PROBE_ROWS = 1024
# Below these sizes the check costs more than float32 saves.
MIN_ROWS, MIN_WIDTH = 8 * PROBE_ROWS, 128
# Rounding grows with the length of a chunk and averages out over chunks.
MIN_CHUNKS = 4
# Rare large rows may be missing from the sample. All rows may spread this much more than it does.
MOST_SPREAD_OVER_PROBE = 4
# Fourth powers of values in this range neither overflow nor vanish in float32.
SAFE_VARIANCES = (1e-12, 1e12)


@dataclass(frozen=True)
class Float32Moments:
    """Moments with their rounding error, which says for which scores they will do."""

    joint: Joint
    error: tuple[Array, Array, Array]  # as large as that of X'Y, X'X and Y'Y

    def holds_for_cka(self) -> bool:
        cross, own_x, own_y = (np.linalg.norm(part) for part in self.error)
        norm_x, norm_y = (np.linalg.norm(side.scatter) for side in (self.joint.x, self.joint.y))
        bound = 2 * cross / np.sqrt(norm_x * norm_y) + own_x / norm_x + own_y / norm_y
        return bool(bound < TOLERANCE)

    def holds_for_svcca(self, keep: int | float) -> bool:
        """To first order the score moves by a sum over the entries of the whitened errors, each
        with a weight of at most 1 / pairs. Independent roundings add in quadrature."""
        canonical = Canonical.of(self.joint, keep)
        x, y = (side.astype(np.float32) for side in (canonical.x, canonical.y))
        cross, xx, yy = (part.astype(np.float32) for part in self.error)
        spreads = [
            float(np.linalg.norm(x.T @ cross @ y)),
            _side_spread(self.joint.x, xx, x, keep, (self.joint.cross, canonical.y)),
            _side_spread(self.joint.y, yy, y, keep, (self.joint.cross.T, canonical.x)),
        ]
        return bool(DEVIATIONS * np.linalg.norm(spreads) / min(canonical.kept) < TOLERANCE)


def _side_spread(
    side: Side, error: Any, kept: Any, keep: int | float, other: tuple[Array, Array]
) -> float:
    """`other` is the cross product with the other side, and that side's kept directions."""
    values, vectors = side.eigen
    count = kept.shape[1]
    if isinstance(keep, float):
        shares = np.cumsum(values[:-1]) / values.sum()
        if np.abs(shares - keep).min(initial=1) < TOLERANCE:
            return np.inf  # the error could change how many directions are kept
    elif count < min(keep, len(values)):
        return np.inf  # a direction was taken for noise
    projected = kept.T @ error
    whitened = projected @ kept
    # Kept directions also turn towards dropped ones, the more the closer their variances are.
    with np.errstate(all="ignore"):
        angles = projected @ vectors[:, count:] / (values[:count, None] - values[count:])
        turned = np.linalg.norm(angles * np.sqrt(np.abs(values[count:])))
        # To first order that matters only as far as the dropped ones follow the other side.
        follows = np.linalg.norm(vectors[:, count:].T @ other[0] @ other[1], axis=1)
        turning = np.linalg.norm(angles * follows) + turned**2
    # The trace is what the errors share, and that does not cancel.
    return float(np.linalg.norm([np.linalg.norm(whitened), turning, np.trace(whitened) / 2]))


@dataclass(frozen=True)
class _Products:
    total: Array  # the product, over all rows
    error: Array  # as large as its rounding error
    origin: Array
    squares: Array  # each side's summed squares about the origin
    probe: Any


def _sum_products(
    x: Any, y: Any, product: Callable[[Any], Any], probe_rows: int
) -> _Products | None:
    """None where float32 is of no use for these arrays."""
    width, draw = x.shape[1] + y.shape[1], np.random.default_rng(0)
    narrow = min(precision(x), precision(y)) >= EPS32
    if len(x) < MIN_ROWS or width < MIN_WIDTH or not narrow or on_gpu(x) or on_gpu(y):
        return None
    sample = np.sort(draw.choice(len(x), probe_rows, replace=False))
    sides = [to_numpy(side[sample]) for side in (x, y)]
    step = -(-len(x) // max(MIN_CHUNKS, -(-len(x) // chunk_rows(width))))
    with np.errstate(all="ignore"):
        origin = [side.mean(0, np.float64).astype(np.float32) for side in sides]
        probe = fill_rows(np.empty((probe_rows, width + 3), np.float32), sides[0], sides[1], origin)
        scaled = product(probe.astype(np.float64))
        error = product(probe) - scaled
        error *= np.sqrt(len(x) * step) / probe_rows
        z = np.empty((step, width + 3), np.float32)
        total, squares = np.zeros_like(scaled), np.zeros(2)
        for start in range(0, len(x), step):
            rows_x, rows_y = (to_numpy(side[start : start + step]) for side in (x, y))
            rows = fill_rows(z[: len(rows_x)], rows_x, rows_y, origin)
            squares += rows[:, NORM_X:ONE].sum(0, np.float64)
            rows *= (factor := np.float32(draw.uniform(1, 2)))
            total += np.multiply(product(rows), float(factor) ** -2, out=scaled, dtype=np.float64)
    (low, high), spread = SAFE_VARIANCES, squares / len(x)
    if not (np.isfinite(total).all() and (low < spread).all() and (spread < high).all()):
        return None
    if (spread > MOST_SPREAD_OVER_PROBE * probe[:, NORM_X:ONE].mean(0)).any():
        return None
    return _Products(total, error, np.concatenate(origin, dtype=np.float64), squares, probe)


def _coarse_probe(rows: int) -> int:
    """A smaller sample overstates the error, which measures that whiten nothing can afford."""
    return min(PROBE_ROWS, rows // 32)


def float32_moments(x: Any, y: Any, whitening: bool = True) -> Float32Moments | None:
    probe_rows = PROBE_ROWS if whitening else _coarse_probe(len(x))
    if not (found := _sum_products(x, y, lambda rows: rows.T @ rows, probe_rows)):
        return None
    seen = np.einsum("ij,ij->j", found.probe, found.probe)[:NORM_X] / probe_rows
    if (
        whitening
        and (found.total.diagonal()[:NORM_X] / len(x) > MOST_SPREAD_OVER_PROBE * seen).any()
    ):
        return None
    found.total[ONE, ONE] = len(x)
    gram, error = (Gram(part, found.origin, x.shape[1]) for part in (found.total, found.error))
    joint = Joint.of(Gram.centred_sum([gram]), (precision(x), precision(y)))
    return Float32Moments(joint, error.parts)


def float32_cross(x: Any, y: Any) -> tuple[Array, Array] | None:
    """X'Y and each side's summed squares, about the means: all that Procrustes needs, for half
    the products."""
    split = x.shape[1]

    def product(rows: Any) -> Any:
        # The last row and column are the sums of y and x.
        result = np.empty((split + 1, y.shape[1] + 3), rows.dtype)
        np.matmul(rows[:, :split].T, rows[:, split:], out=result[:split])
        np.matmul(rows[:, ONE].copy(), rows[:, split:], out=result[ONE])
        return result

    if not (found := _sum_products(x, y, product, _coarse_probe(len(x)))):
        return None
    sums = found.total[:split, ONE], found.total[ONE, :NORM_X]
    squares = found.squares - [part @ part / len(x) for part in sums]
    stored = [len(x) * (origin @ origin) for origin in np.split(found.origin, [split])]
    if (squares <= np.square([precision(x), precision(y)]) * (squares + stored)).any():
        return None  # a side may be constant but for rounding
    cross = found.total[:split, :NORM_X] - np.outer(*sums) / len(x)
    error = np.sqrt(min(cross.shape) / squares.prod()) * np.linalg.norm(
        found.error[:split, :NORM_X]
    )
    return (cross, squares) if error < TOLERANCE else None
