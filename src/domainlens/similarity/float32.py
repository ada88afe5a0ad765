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

TOLERANCE = 5e-7
PROBE_ROWS = 1024
# Below this the probe costs more than float32 saves.
MIN_ROWS = 8 * PROBE_ROWS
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
        """By Mirsky's theorem, correlations move no more than the whitened matrices do."""
        canonical = Canonical.of(self.joint, keep)
        x, y = (side.astype(np.float32) for side in (canonical.x, canonical.y))
        cross, xx, yy = (part.astype(np.float32) for part in self.error)
        moved = np.linalg.norm(x.T @ cross @ y) / np.sqrt(min(canonical.kept))
        for side, error, kept in zip((self.joint.x, self.joint.y), (xx, yy), (x, y), strict=True):
            moved += _side_bound(side, error, kept, keep, min(canonical.kept))
        return bool(moved < TOLERANCE)


def _side_bound(side: Side, error: Any, kept: Any, keep: int | float, pairs: int) -> float:
    values, vectors = side.eigen
    count = kept.shape[1]
    if isinstance(keep, float):
        shares = np.cumsum(values) / values.sum()
        if np.abs(shares - keep).min() < TOLERANCE and count < len(values):
            return np.inf  # the error could change how many directions are kept
    elif count < min(keep, len(values)):
        return np.inf  # a direction was taken for noise
    projected = kept.T @ error
    whitening = np.linalg.norm(projected @ kept) / 2
    # Kept directions also turn towards dropped ones, the more the closer their variances are.
    with np.errstate(all="ignore"):
        angles = projected @ vectors[:, count:] / (values[:count, None] - values[count:])
        turning = np.linalg.norm(angles * np.sqrt(np.abs(values[count:])), axis=1).sum()
    return float(whitening / np.sqrt(pairs) + turning / pairs)


def rough_moments(x: Any, y: Any) -> Rough | None:
    """None where float32 is of no use for these arrays."""
    spacing = (precision(x), precision(y))
    if len(x) < MIN_ROWS or min(spacing) < EPS32 or on_gpu(x) or on_gpu(y):
        return None
    width, draw = x.shape[1] + y.shape[1], np.random.default_rng(0)
    sample = np.sort(draw.choice(len(x), PROBE_ROWS, replace=False))
    probe = [to_numpy(side[sample]) for side in (x, y)]
    step = chunk_rows(width)
    z = np.empty((step, width + 3), np.float32)
    total, product = np.zeros((width + 3,) * 2), np.empty((width + 3,) * 2, np.float32)
    with np.errstate(all="ignore"):
        origin = [side.mean(0, np.float64).astype(np.float32) for side in probe]
        for start in range(0, len(x), step):
            chunk = [to_numpy(side[start : start + step]) for side in (x, y)]
            rows, factor = fill_rows(z[: len(chunk[0])], *chunk, origin), draw.uniform(1, 2)
            rows *= np.float32(factor)
            np.matmul(rows.T, rows, out=product)
            total += np.multiply(product, float(np.float32(factor)) ** -2, dtype=np.float64)
        rows = fill_rows(z[:PROBE_ROWS], *probe, origin)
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
