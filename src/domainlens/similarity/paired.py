"""Whether two results on the same rows differ by more than the choice of text explains."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from domainlens.errors import InputError
from domainlens.similarity.display import html_table, plot_values
from domainlens.similarity.result import Result, mean_interval

ROUNDING = 1e-12
# The blocks' covariance is itself estimated. Without this margin, simulations with no difference
# were rejected up to 7% of the time at the 5% level.
MARGIN = 1.15


@dataclass(frozen=True)
class Difference:
    measure: str
    value: float  # the first held-out score minus the second
    interval: tuple[float, float]  # 95%
    p: float  # two-sided

    def plot(self, ax: Any = None) -> Any:
        """The difference with its interval, on matplotlib axes, which are returned."""
        ax = plot_values({"difference": (self.value, self.interval)}, self.measure, ax)
        ax.axvline(0, color="grey", linestyle=":")
        return ax

    def _repr_html_(self) -> str:
        shown = {"difference": self.value, "95% interval": self.interval, "p": f"{self.p:.2g}"}
        return html_table(self.measure, shown)


def difference(first: Result, second: Result) -> Difference:
    """A paired t test over the blocks of groups, in which what both scores owe to the text
    cancels. Both results must come from one measure, on the same rows and groups."""
    from scipy.special import stdtr

    if first.measure != second.measure:
        raise InputError(
            f"{first.measure} and {second.measure} are on different scales; give results of one "
            "measure"
        )
    if not first.blocks or not second.blocks:
        raise InputError("a paired test needs held-out scores; give both measures the same groups=")
    if first.blocks.rows != second.blocks.rows:
        raise InputError("the results are not paired; score both on the same rows and groups")
    draws = np.array(list((first.blocks - second.blocks).replicates().values()))
    draws = draws.mean() + MARGIN * (draws - draws.mean())
    value, low, high = mean_interval(draws)
    error = max(draws.std(ddof=1) / np.sqrt(len(draws)), ROUNDING)
    p = float(2 * stdtr(len(draws) - 1, -abs(value) / error))
    return Difference(first.measure, value, (low, high), p)
