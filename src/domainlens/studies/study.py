"""All that shared code knows of a study. docs/extending.md shows how to add one."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from domainlens.settings import Section

Work = Literal["light", "training", "analysis"]


@dataclass(frozen=True)
class Stages:
    """Stages of dvc.yaml, each a function of that name in one module.

    A stage imports its own module alone, which keeps its start short and its dependencies few.
    """

    module: str
    names: tuple[str, ...]
    work: Work = "light"  # a launcher takes training, and Slurm analysis too


@dataclass(frozen=True)
class Tracking:
    """How a study's tables become MLflow runs and a page of differences."""

    # The columns of scores.csv that tell comparisons apart, and those of them that label a model.
    comparison_labels: tuple[str, ...] = ("comparison",)
    cell_labels: tuple[str, ...] = ()
    # Parameters that reach a model through its data, and those that only scores depend on.
    data_params: tuple[str, ...] = ()
    scoring_params: tuple[str, ...] = ()
    unlogged_params: tuple[str, ...] = ()  # among those, the ones too long for a model's run
    # The rows of scores.csv that are about the finished models.
    final_scores: Callable[[Any], Any] = lambda scores: scores
    # Of those, the few that stand for the study, with the columns `panel` and `line`; and what
    # they compare.
    headline: Callable[[Any], Any] | None = None
    headline_label: str = ""


def first_and_last_layer(scores: Any) -> Any:
    """SVCCA's rows for those two layers, named in the column `panel`."""
    rows = scores[scores["measure"] == "svcca"]
    names = {rows["layer"].min(): "first layer", rows["layer"].max(): "last layer"}
    return rows.assign(panel=rows["layer"].map(names)).dropna(subset="panel")


@dataclass(frozen=True)
class OwnData:
    """A file or folder that the user brings. DVC versions it, and git ignores it."""

    path: Path
    needed: bool = False  # whether the study cannot be built while it is empty
    # The parameter that gives the path, and the folder into which `init` copies it from elsewhere.
    param: str = ""
    home: Path | None = None


@dataclass(frozen=True)
class Study:
    settings: type[Section]
    stages: tuple[Stages, ...]
    tracking: Tracking = Tracking()
    # Each of these takes the study's settings.
    model_folders: Callable[[Any], Iterable[Path]] = lambda settings: ()
    own_data: Callable[[Any], Iterable[OwnData]] = lambda settings: ()
    # Raises for what cannot work but takes seconds to find out, such as a hub model's shape.
    preflight: Callable[[Any], None] = lambda settings: None
    # A module with `estimate(settings, work, accelerator)`.
    estimate: str | None = None
    # Keys that an earlier version's params.yaml lacks, by their dotted names, with their values.
    added_params: Callable[[Any], Mapping[str, Any]] = lambda settings: {}
