"""A score and what it is worth."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from domainlens.errors import InputError
from domainlens.similarity.arrays import Array
from domainlens.similarity.blocks import MIN_BLOCKS, BlockScores
from domainlens.similarity.display import Interval, html_table, plot_values


def margin(variance: float, freedom: float) -> float:
    """Half the width of a 95% interval for a mean with this variance."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.975) * np.sqrt(variance))


def mean_interval(values: Any) -> tuple[float, float, float]:
    """The mean of independent draws and its 95% interval."""
    draws = np.asarray(values, float)
    mean = float(draws.mean())
    half = margin(draws.var(ddof=1) / len(draws), len(draws) - 1) if len(draws) > 1 else np.nan
    return mean, mean - half, mean + half


@dataclass(frozen=True, eq=False)
class Result:
    """`chance`, `held_out` and `interval` are computed when first read."""

    measure: str
    score: float
    rows: int
    kept: tuple[int, int]  # the directions of each side that the score rests on
    huge_rows: tuple[int, int]  # each side's rows with a norm far above its median, all scored
    correlations: Array | None = field(repr=False)  # canonical, largest first
    _chance: Callable[[], float] = field(repr=False)
    _blocks: Callable[[], BlockScores] | None = field(repr=False)

    @cached_property
    def chance(self) -> float:
        """What independent rows would score."""
        return self._chance()

    @cached_property
    def blocks(self) -> BlockScores | None:
        """What `replicates` and `difference` are made from. Needs `groups`."""
        if self._blocks is None:
            return None
        if len((found := self._blocks()).scores) >= MIN_BLOCKS:
            return found
        raise InputError(
            f"too few groups or rows to hold any out: fewer than {MIN_BLOCKS} blocks of groups "
            "can be scored. Give more groups"
        )

    @cached_property
    def replicates(self) -> dict[int, float]:
        """The held-out score of each block of groups, spread as independent draws would be."""
        return self.blocks.replicates() if self.blocks else {}

    @property
    def held_out(self) -> float | None:
        """The score when it is fitted on some groups and measured on the others."""
        return _bounded(np.mean(list(self.replicates.values()))) if self.replicates else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% interval of `held_out`."""
        if not self.replicates:
            return None
        _, low, high = mean_interval(list(self.replicates.values()))
        return _bounded(low), _bounded(high)

    def plot(self, ax: Any = None) -> Any:
        """Score, held-out value and chance on matplotlib axes, which are returned."""
        values: dict[str, tuple[float, Interval]] = {"score": (self.score, None)}
        with suppress(InputError):  # too few groups
            if self.held_out is not None:
                values["held out"] = (self.held_out, self.interval)
        return plot_values(values | {"chance": (self.chance, None)}, self.measure, ax)

    def _repr_html_(self) -> str:
        shown: dict[str, Any] = {"score": self.score, "chance": self.chance}
        try:
            shown |= {"held out": self.held_out, "95% interval": self.interval}
        except InputError as error:
            shown["held out"] = error
        shown |= {"rows": self.rows, "directions": self.kept}
        shown["huge rows"] = self.huge_rows if any(self.huge_rows) else None
        return html_table(self.measure, shown)


def _bounded(score: Any) -> float:
    return float(np.clip(score, -1, 1))
