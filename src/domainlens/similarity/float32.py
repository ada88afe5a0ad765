"""Moments from float32 products, at twice the speed, where their error is known to be harmless.

Rounding error is measured, not assumed: a sample of rows is multiplied in both precisions. Each
chunk is scaled by a factor of its own, so chunks round independently even where values repeat,
and their errors add in quadrature. Perturbation theory turns that error into a bound on the
score. If the bound is above TOLERANCE, the caller starts over in float64.
"""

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
MIN_ROWS, MIN_WIDTH = 24 * PROBE_ROWS, 128
# Fourth powers of values in this range neither overflow nor vanish in float32.
SAFE_VARIANCES = (1e-12, 1e12)


@dataclass(frozen=True)
class Rough:
    joint: Joint
    error: tuple[Array, Array, Array]  # as large as that of X'Y, X'X and Y'Y

    def holds_in_norm(self) -> bool:
        """For CKA and Procrustes, which whiten nothing."""
        xx, yy = self.joint.x.scatter, self.joint.y.scatter
        cross, own_x, own_y = (np.linalg.norm(part) for part in self.error)
        norm_x, norm_y = np.linalg.norm(xx), np.linalg.norm(yy)
        cka = 2 * cross / np.sqrt(norm_x * norm_y) + own_x / norm_x + own_y / norm_y
        nuclear = np.sqrt(min(len(xx), len(yy))) * cross / np.sqrt(np.trace(xx) * np.trace(yy))
        return bool(max(cka, nuclear) < TOLERANCE)

    def holds_for_svcca(self, keep: int | float) -> bool:
        """To first order the score moves by a sum over the entries of the whitened errors, each
        with a weight of at most 1 / pairs. Independent roundings add in quadrature."""
        canonical = Canonical.of(self.joint, keep)
        x, y = (side.astype(np.float32) for side in (canonical.x, canonical.y))
        cross, xx, yy = (part.astype(np.float32) for part in self.error)
        spreads = [
            np.linalg.norm(x.T @ cross @ y),
            _side_spread(self.joint.x, xx, x, keep),
            _side_spread(self.joint.y, yy, y, keep),
        ]
        return bool(DEVIATIONS * np.linalg.norm(spreads) / min(canonical.kept) < TOLERANCE)


def _side_spread(side: Side, error: Any, kept: Any, keep: int | float) -> float:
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
    turning = np.linalg.norm(angles * np.sqrt(np.abs(values[count:])))
    # The trace is what the errors share, and that does not cancel.
    return float(np.linalg.norm([np.linalg.norm(whitened), turning, np.trace(whitened) / 2]))


def rough_moments(x: Any, y: Any) -> Rough | None:
    """None where float32 is of no use for these arrays."""
    spacing = (precision(x), precision(y))
    width, draw = x.shape[1] + y.shape[1], np.random.default_rng(0)
    if len(x) < MIN_ROWS or width < MIN_WIDTH or min(spacing) < EPS32 or on_gpu(x) or on_gpu(y):
        return None
    sample = np.sort(draw.choice(len(x), PROBE_ROWS, replace=False))
    probe = [to_numpy(side[sample]) for side in (x, y)]
    step = chunk_rows(width)
    z = np.empty((step, width + 3), np.float32)
    total, product = np.zeros((width + 3,) * 2), np.empty((width + 3,) * 2, np.float32)
    with np.errstate(all="ignore"):
        origin = [side.mean(0, np.float64).astype(np.float32) for side in probe]
        for start in range(0, len(x), step):
            rows_x, rows_y = (to_numpy(side[start : start + step]) for side in (x, y))
            rows, factor = fill_rows(z[: len(rows_x)], rows_x, rows_y, origin), draw.uniform(1, 2)
            rows *= np.float32(factor)
            np.matmul(rows.T, rows, out=product)
            total += np.multiply(product, float(np.float32(factor)) ** -2, dtype=np.float64)
        rows = fill_rows(z[:PROBE_ROWS], probe[0], probe[1], origin)
        exact = rows.astype(np.float64)
        exact = exact.T @ exact
        error = rows.T @ rows - exact
    total[ONE, ONE] = len(x)
    gram = Gram(total, np.concatenate(origin, dtype=np.float64), x.shape[1])
    low, high = SAFE_VARIANCES
    if not all(low < np.trace(part) / len(x) < high for part in gram.parts[1:]):
        return None
    # Rare large rows may be missing from the sample; its error must not be too small for them.
    spread, seen = total.diagonal()[:NORM_X] / len(x), exact.diagonal()[:NORM_X] / PROBE_ROWS
    if not np.isfinite(total).all() or (spread > 4 * seen).any():
        return None
    error *= np.sqrt(len(x) / PROBE_ROWS * step / PROBE_ROWS)
    return Rough(
        Joint(Gram.centred_sum([gram]), spacing), Gram(error, gram.origin, gram.split).parts
    )
