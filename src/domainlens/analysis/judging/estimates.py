"""The mean of a contrast, with its uncertainty over documents, domains and seeds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import gammaln, nctdtrinc, stdtridf, stdtrit

from domainlens.analysis.judging.contrasts import UNITS

ALPHA, SMALLEST_P = 0.05, 1e-12
# Differences below this are rounding, however steady they are.
ROUNDING = 1e-9
MANY = 1000  # degrees of freedom


@dataclass(frozen=True)
class Estimate:
    """Its critical value is the mean of the sources' own, weighted by their variances (Cochran and
    Cox). With three seeds, pooled degrees of freedom rejected up to 18% of true nulls."""

    value: float
    sources: tuple[tuple[float, float], ...]  # each a variance of the mean, and degrees of freedom
    by_seed: tuple[float, ...]

    @property
    def seeds(self) -> int:
        return len(self.by_seed)

    @property
    def error(self) -> float:
        """The standard error, or NaN where nothing shows the spread."""
        return float(np.sqrt(sum(v for v, _ in self.sources))) if self.sources else np.nan

    def margin(self, alpha: float) -> float:
        if not self.error > 0:
            return self.error
        return float(sum(-stdtrit(f, alpha / 2) * v for v, f in self.sources) / self.error)

    @property
    def interval(self) -> tuple[float, float]:
        return self.value - self.margin(ALPHA), self.value + self.margin(ALPHA)

    def p_value(self, bound: float) -> float:
        """Two-sided, against the mean being `bound`."""
        distance = abs(self.value - bound)
        if not self.sources or distance <= ROUNDING:
            return 1.0
        if distance >= self.margin(SMALLEST_P):
            return SMALLEST_P
        log_p = brentq(lambda log: self.margin(np.exp(log)) - distance, np.log(SMALLEST_P), 0)
        return float(np.exp(log_p))

    def detectable(self, alpha: float, power: float) -> float:
        """The distance from a bound that a test at this level finds with this probability."""
        if not self.error > 0:
            return self.error
        critical = self.margin(alpha) / self.error
        freedom = stdtridf(1 - alpha / 2, critical)
        # A standard error from few values is too small on average, by this factor.
        bias = np.sqrt(2 / freedom) * np.exp(gammaln((freedom + 1) / 2) - gammaln(freedom / 2))
        return float(nctdtrinc(freedom, 1 - power, critical) * self.error / bias)


NOTHING = Estimate(np.nan, (), ())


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
    return Estimate(float(by_domain.mean()), tuple(sources), tuple(by_seed.tolist()))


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
    found = estimate(contrast) or NOTHING
    low, high = found.interval
    return {"value": found.value, "low": low, "high": high, "seeds": found.seeds}
