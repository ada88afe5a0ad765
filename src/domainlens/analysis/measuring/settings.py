"""The parameters of scoring and of stored activations."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PositiveInt

from domainlens.analysis.measuring.measures import MEASURES
from domainlens.settings import Section, require


def _check_keep(keep: int | float) -> int | float:
    require(
        keep >= 1 if isinstance(keep, int) else 0 < keep <= 1,
        "give a share of variance in (0, 1] or a whole number of directions",
    )
    return keep


def _check_measures(measures: list[str]) -> list[str]:
    for name in measures:
        require(name in MEASURES, f"there is no measure '{name}'; they are {', '.join(MEASURES)}")
    require("svcca" in measures, "include svcca, which the verdicts rest on")
    # A verdict needs both rules for the number of directions.
    return list(dict.fromkeys(["svcca", "svcca_fixed", *measures]))


Keep = Annotated[int | float, AfterValidator(_check_keep)]
Measures = Annotated[list[str], AfterValidator(_check_measures)]


class Scores(Section):
    keep: Keep
    directions: PositiveInt = 16  # of `svcca_fixed`, in every layer of every model
    measures: Measures
    epoch_measures: Measures

    def require_width(self, width: int) -> None:
        require(
            "directions" not in self.model_fields_set or self.directions <= width,
            f"scores.directions is {self.directions}, but a model is {width} wide; lower it",
        )


class Activations(Section):
    layers: Annotated[list[int], Field(min_length=1)]
    dtype: Literal["float16", "float32"]
