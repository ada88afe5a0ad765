"""The mean of a contrast, with its uncertainty over documents, domains and seeds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import nctdtrinc, stdtr, stdtrit

from domainlens.analysis.judging.contrasts import UNITS

ALPHA = 0.05
# Differences below this are rounding, however steady they are.
ROUNDING = 1e-9
MANY = 1000  # degrees of freedom


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float  # the standard error, or NaN where nothing shows the spread
    freedom: float
    seeds: int

    @property
    def interval(self) -> tuple[float, float]:
        half = float(stdtrit(self.freedom, 1 - ALPHA / 2) * self.error)
        return self.value - half, self.value + half

    def p_value(self, bound: float) -> float:
        """Two-sided, against the mean being `bound`."""
        distance = abs(self.value - bound)
        if np.isnan(self.error) or distance <= ROUNDING:
            return 1.0
        return float(2 * stdtr(self.freedom, -distance / self.error)) if self.error else 0.0

    def detectable(self, alpha: float, power: float) -> float:
        """The distance from a bound that a test at this level finds with this probability."""
        critical = stdtrit(self.freedom, 1 - alpha / 2)
        return float(nctdtrinc(self.freedom, 1 - power, critical) * self.error)


def estimate(contrast: pd.DataFrame, resolution: float = 0) -> Estimate | None:
    """None for an empty contrast. `resolution` is the step in which its values come."""
    blocks = contrast.dropna(how="all").groupby(UNITS).mean()
    if blocks.empty:
        return None
    cells = blocks.mean(axis=1).unstack("seed")
    by_domain, by_seed = cells.mean(axis=1).to_numpy(), cells.mean().to_numpy()

    def between(means: np.ndarray, floor: float = 0) -> list[tuple[float, float]]:
        if (count := len(means)) == 1:
            return [(floor, MANY)] if floor else []
        return [(max(means.var(ddof=1), floor) / count, count - 1)]

    # Documents lie within domains, so the spread of domains holds theirs, unless by luck.
    per_domain = blocks.groupby("domain").mean()
    sizes = per_domain.count(axis=1)
    within = ((per_domain.var(axis=1) / sizes).sum() / len(sizes) ** 2, (sizes - 1).sum())
    text = [spread for spread in (within, *between(by_domain)) if spread[1]]
    sources = [max(text, key=lambda s: s[0] * stdtrit(s[1], 1 - ALPHA / 2) ** 2)] if text else []
    # All domains share a seed's models, so only seeds replicate training. Two values that are
    # each rounded to `resolution` differ by a sixth of its square at the least.
    sources += between(by_seed, resolution**2 / 6)
    value, variance = float(by_domain.mean()), sum(v for v, _ in sources)
    if not sources:
        return Estimate(value, np.nan, 1, len(by_seed))
    # Satterthwaite's degrees of freedom, rounded down: with three seeds the test would otherwise
    # reject 6% of true hypotheses.
    spread = sum(v**2 / f for v, f in sources)
    freedom = min(int(variance**2 / spread + ROUNDING), MANY) if spread else MANY
    return Estimate(value, float(np.sqrt(variance)), float(freedom), len(by_seed))


def holm(p_values: list[float]) -> list[bool]:
    """Which of the tests reject, with at most ALPHA for any false one among them."""
    rejected = [False] * len(p_values)
    for rank, place in enumerate(np.argsort(p_values, kind="stable")):
        if p_values[place] > ALPHA / (len(p_values) - rank):
            break
        rejected[place] = True
    return rejected


def summary(contrast: pd.DataFrame) -> dict[str, float]:
    """The columns `value`, `low`, `high` and `seeds` of a table."""
    found = estimate(contrast) or Estimate(np.nan, np.nan, 1, 0)
    low, high = found.interval
    return {"value": found.value, "low": low, "high": high, "seeds": found.seeds}
