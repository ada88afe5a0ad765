"""The domain study's tables as claims read them, and which cells may decide a claim."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from domainlens.analysis.judging.contrasts import pick, trend
from domainlens.analysis.judging.verdicts import MIN_SEEDS, Evidence, falling_short, has_learned

CELL = ["capacity", "data"]


@dataclass(frozen=True)
class Results:
    """One measure's scores and the tables of behaviour, with the grid's axes in ascending order."""

    tables: dict[str, pd.DataFrame]
    capacities: list[Any]
    data_sizes: list[Any]
    layers: list[int]
    _picked: dict[Any, pd.DataFrame] = field(default_factory=dict)

    def of(
        self,
        comparison: str = "control",
        subset: str = "all",
        by: tuple[str, ...] = (),
        **where: Any,
    ) -> pd.DataFrame:
        """Scores by cell and layer; by default those of the finished models."""
        where.setdefault("epoch", "0" if comparison == "untrained" else "best")
        if (key := (comparison, subset, by, *where.items())) not in self._picked:
            where |= {"comparison": comparison, "subset": subset}
            self._picked[key] = pick(self.tables["scores"], [*CELL, "layer", *by], **where)
        return self._picked[key]

    def along(self, axis: str, frame: pd.DataFrame) -> pd.DataFrame:
        return trend(frame, axis, self.capacities if axis == "capacity" else self.data_sizes)


def learned_cells(losses: pd.DataFrame) -> set[tuple[str, ...]]:
    """A cell with one model that has not learned is left out whole, with all its seeds."""
    best = losses[losses["best"]]
    passed = has_learned(best, "masked_loss").groupby([best[axis] for axis in CELL]).all()
    return set(passed.index[passed])


def gather_evidence(
    tables: dict[str, pd.DataFrame],
    losses: pd.DataFrame | None,
    capacities: list[Any],
    data_sizes: list[Any],
) -> Evidence[Results]:
    scores = tables["scores"]
    seeds = scores.groupby(CELL)["seed"].agg(set).to_dict()
    layers, note, learned = sorted(scores["layer"].unique()), "", seeds
    if losses is not None:
        learned = {cell: seeds[cell] for cell in learned_cells(losses)}
        note = falling_short(losses[losses["best"]], "masked_loss", ["model", *CELL, "seed"])
    replicated = {cell: found for cell, found in learned.items() if len(found) >= MIN_SEEDS}

    def results(cells: dict[Any, set[str]]) -> dict[str, Results]:
        if not cells:
            return {}
        # Only the seeds that all these cells have, so that every seed stands for the same cells.
        shared = set.intersection(*cells.values())
        kept = {
            name: table[
                pd.MultiIndex.from_frame(table[CELL]).isin(list(cells)) & table["seed"].isin(shared)
            ]
            for name, table in tables.items()
            if len(table)
        }
        return {
            str(measure): Results(kept | {"scores": rows}, capacities, data_sizes, layers)
            for measure, rows in kept["scores"].groupby("measure")
        }

    return Evidence(results(replicated), results(learned), results(seeds), note)
