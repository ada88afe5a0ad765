"""The structure study's curves as claims read them, and which models may decide a claim."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from domainlens.analysis.judging.contrasts import UNITS, pick, trend
from domainlens.analysis.judging.settling import settling
from domainlens.analysis.judging.verdicts import Evidence, falling_short, has_learned
from domainlens.studies.structure.grid import at_the_end

# A language model has converged once it has trained at a rate that was cut this often.
CUTS = 2


@dataclass(frozen=True)
class Curves:
    """One measure's scores. Each seed's curves end at its language model's best epoch."""

    table: pd.DataFrame
    probes: pd.DataFrame
    kinds: dict[str, str]  # of each task
    layers: list[str]
    # Whether the last layer's score against the taggers rises (1) or falls (-1) under `svcca`.
    direction: int = 1
    _picked: dict[str, pd.DataFrame] = field(default_factory=dict)

    @property
    def last(self) -> int:
        return len(self.layers) - 1

    def tasks(self, kind: str) -> list[str]:
        return [task for task in self.kinds if self.kinds[task] == kind]

    def of(self, comparison: str, **where: Any) -> pd.DataFrame:
        if (key := repr((comparison, where))) not in self._picked:
            self._picked[key] = pick(self.table, ["epoch"], comparison=comparison, **where)
        return self._picked[key]

    def final(self, comparison: str, **where: Any) -> pd.DataFrame:
        return self.of(comparison, finished=True, **where).droplevel("epoch")

    def settled(self, event: str, comparison: str, **where: Any) -> pd.DataFrame:
        """Each block's own epoch for the event, or infinity if it does not come before the end."""

        def epoch(curve: pd.Series) -> float:
            if curve.isna().any() or len(curve) < 2:
                return np.nan
            found = settling(curve.index.get_level_values("epoch").to_numpy(), curve.to_numpy())
            return float(np.nan_to_num(found[event], nan=np.inf))

        return self.of(comparison, **where).groupby(UNITS).agg(epoch)

    def later_by(self, later: pd.DataFrame, earlier: pd.DataFrame) -> pd.DataFrame:
        """The difference of two epochs from `settled`. An event that has not come counts as coming
        at the end; where neither has, there is nothing to compare."""
        later, earlier = later.align(earlier)
        ends = self.table.groupby("seed")["epoch"].max().reindex(later.index, level="seed")
        difference = later.clip(upper=ends, axis=0) - earlier.clip(upper=ends, axis=0)
        return difference.mask((later == np.inf) & (earlier == np.inf))


def after_first_epoch(curve: pd.DataFrame) -> pd.DataFrame:
    return curve[curve.index.get_level_values("epoch") >= 1]


def change(curve: pd.DataFrame) -> pd.DataFrame:
    """From the end of the first epoch on, along a fitted line."""
    trained = after_first_epoch(curve)
    return trend(trained, "epoch", sorted(set(trained.index.get_level_values("epoch"))))


def gather_evidence(
    scores: pd.DataFrame,
    probes: pd.DataFrame,
    losses: pd.DataFrame,
    kinds: dict[str, str],
    layers: list[str],
) -> Evidence[Curves]:
    """A seed is left out if a language model has not learned or converged, and a task if one of
    its taggers has not learned."""
    scores = scores.assign(finished=scores.index.isin(at_the_end(scores).index))
    best = losses[losses["best"] & ~losses["model"].str.startswith("shuffled_")]
    failed = best[~has_learned(best, "val_loss")]
    language_models = ["lm", "other_seed"]
    rates = losses[losses["model"] == "lm"].groupby("seed")["learning_rate"].nunique()
    unconverged = set(rates.index[rates <= CUTS])
    bad_seeds = set(failed["seed"][failed["model"].isin(language_models)]) | unconverged
    bad_tasks = set(
        failed["model"].str.removeprefix("tagger_")[~failed["model"].isin(language_models)]
    )
    note = falling_short(best, "val_loss", ["model", "seed"])
    if unconverged:
        note += f" The rate of lm {min(unconverged)} was not cut twice, so it has not converged."

    def curves(seeds: set[str], tasks: set[str]) -> dict[str, Curves]:
        table, probed = (
            t[~t["seed"].isin(seeds) & ~t["task"].isin(tasks)] for t in (scores, probes)
        )
        kept = {task: kind for task, kind in kinds.items() if task not in tasks}
        taggers = pick(
            table, ["epoch"], measure="svcca", comparison="tagger", layer=len(layers) - 1
        )
        direction = -1 if change(taggers).mean(axis=None) < 0 else 1
        return {
            str(measure): Curves(rows, probed, kept, layers, direction)
            for measure, rows in table.groupby("measure")
        }

    learned = curves(bad_seeds, bad_tasks)
    return Evidence(learned, learned, curves(set(), set()), note.strip())
