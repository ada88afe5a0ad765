"""A claim's parts, each a measured quantity that must lie on one side of a bound."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from domainlens.analysis.judging.estimates import ALPHA, Estimate, estimate, holm

ABOVE, BELOW = 1, -1
POWER = 0.8


@dataclass(frozen=True, eq=False)
class Part:
    name: str  # of the quantity, such as "the change in the score with data"
    contrast: pd.DataFrame
    side: int = ABOVE
    bound: float = 0.0
    # The same quantity where the claim's cause is absent, by what to call that case.
    controls: dict[str, pd.DataFrame] = field(default_factory=dict)
    resolution: float = 0.0
    counts: dict[str, int] = field(default_factory=dict)
    unit: str = "held-out SVCCA"

    @cached_property
    def tests(self) -> dict[str, tuple[Estimate | None, float]]:
        """The quantity with its bound, and then its excess over each control."""
        beyond = {
            f"{self.name}, less that of {name}": (estimate(self.contrast - control), 0.0)
            for name, control in self.controls.items()
        }
        return {self.name: (estimate(self.contrast, self.resolution), self.bound)} | beyond

    @property
    def testable(self) -> bool:
        return all(found for found, _ in self.tests.values())

    @property
    def estimates(self) -> list[tuple[Estimate, float]]:
        return [(found, bound) for found, bound in self.tests.values() if found]

    @property
    def room(self) -> float:
        """How far the measured value lies on the claim's side of the bound."""
        found, bound = self.estimates[0]
        return self.side * (found.value - bound)

    @property
    def leaning(self) -> int:
        return 1 if self.room > 0 else -1

    @cached_property
    def p_value(self) -> float:
        """In either direction, it must be beyond noise and beyond every control."""
        sides = {np.sign(found.value - bound) for found, bound in self.estimates}
        if not self.testable or len(sides) > 1:
            return 1.0
        return max(found.p_value(bound) for found, bound in self.estimates)


def within_margin(name: str, difference: pd.DataFrame, margin: float, **more: Any) -> list[Part]:
    """Two parts, which say that the difference lies inside the margin."""
    return [
        Part(f"{name} (against +{margin})", difference, BELOW, margin, **more),
        Part(f"{name} (against -{margin})", difference, ABOVE, -margin, **more),
    ]


def outcomes(parts: list[Part]) -> list[int]:
    """For each part, after Holm's correction: 1 if it holds, -1 if the opposite does, else 0."""
    rejected = holm([part.p_value for part in parts])
    return [part.leaning if firm else 0 for part, firm in zip(parts, rejected, strict=True)]


def detectable(parts: list[Part]) -> float:
    """How far beyond its bound each part would have to be for the claim to be found four times
    in five. All parts must be found, and the noisiest test sets it."""
    tests = [found for part in parts for found, _ in part.estimates]
    # Several parts need more power each, but far less than independent ones of known spread, since
    # the largest of their estimated errors is too large already. The root comes from simulation.
    power = POWER ** (len(parts) ** -0.25)
    return float(np.max([found.detectable(ALPHA, power) for found in tests]))
