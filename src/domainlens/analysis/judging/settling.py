"""When a curve settles. The paper names two events without numbers; these are ours."""

import numpy as np
from numpy.typing import NDArray

# The band is this share of the curve's range, and never narrower than MIN_BAND.
BAND_SHARE, MIN_BAND = 0.05, 0.005


def settling(
    epochs: NDArray[np.float64], scores: NDArray[np.float64], least_band: float = MIN_BAND
) -> dict[str, float]:
    """The epochs of the peak, of stabilising and of converging. NaN is "not within training".

    Stabilised: from here on the curve stays within one band. Converged: from here on it stays
    within one band of its peak. The last epoch alone shows neither.
    """
    if not len(scores) or np.isnan(scores).any():
        return dict.fromkeys(("peak", "stabilised", "converged"), np.nan)
    band = max(least_band, BAND_SHARE * np.ptp(scores))
    highest, lowest = (f.accumulate(scores[::-1])[::-1] for f in (np.maximum, np.minimum))

    def first(holds: NDArray[np.bool_]) -> float:
        return float(epochs[np.argmax(holds)]) if holds[:-1].any() else np.nan

    return {
        "peak": float(epochs[scores.argmax()]),
        "stabilised": first(highest - lowest <= band),
        "converged": first(scores.max() - lowest <= band),
    }
