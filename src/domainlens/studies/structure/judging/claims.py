"""The structure paper's claims, S1 to S9."""

from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd

from domainlens.analysis.judging.verdicts import (
    UNITS,
    Part,
    at,
    claim,
    part,
    pick,
    trend,
    within_margin,
)
from domainlens.studies.structure.judging.settling import settling

KINDS = ("syntax", "semantics", "topic")
CLEARLY_BELOW = 0.9
# S9: accuracy that moves less than this is flat, and a score that moves more has moved.
FLAT = 0.02


@dataclass(frozen=True)
class Curves:
    table: pd.DataFrame
    kinds: dict[str, str]  # of each task

    @property
    def epochs(self) -> list[float]:
        return sorted(self.table["epoch"].unique())

    def tasks(self, kind: str) -> list[str]:
        return [task for task in self.kinds if self.kinds[task] == kind]

    def of(self, comparison: str, **where: Any) -> pd.DataFrame:
        return pick(self.table, ["epoch"], comparison=comparison, **where)

    def final(self, comparison: str, **where: Any) -> pd.DataFrame:
        return at(self.of(comparison, **where), "epoch", self.epochs[-1])

    def settled(self, event: str, comparison: str, **where: Any) -> pd.DataFrame:
        """Each block's own epoch for the event; one past the last if it never comes."""

        def epoch(curve: pd.Series) -> float:
            if curve.isna().any():
                return np.nan
            found = settling(curve.index.get_level_values("epoch").to_numpy(), curve.to_numpy())
            return float(np.nan_to_num(found[event], nan=self.epochs[-1] + 1))

        return self.of(comparison, **where).groupby(UNITS).agg(epoch)


def _dip(curves: Curves) -> list[Part]:
    """Each block is read at the lowest inner epoch of the other blocks, so noise makes no dip."""
    trained, untrained = (curves.of(name, layer=1) for name in ("tagger", "untrained"))
    inner = trained.groupby("epoch").mean().iloc[1:-1]
    if inner.empty:
        return [part("fall to the dip", trained.iloc[:0])]
    dips = {block: inner.drop(columns=block).mean(axis=1).idxmin() for block in inner}

    def above_dip(frame: pd.DataFrame, epoch: float) -> pd.DataFrame:
        lowest = pd.DataFrame({block: at(frame, "epoch", dips[block])[block] for block in dips})
        return at(frame, "epoch", epoch) - lowest

    rise = above_dip(trained, curves.epochs[-1])
    return [
        part("fall to the dip", above_dip(trained, curves.epochs[0])),
        part("rise from the dip", rise),
        part(
            "rise beyond an untrained tagger", rise - above_dip(untrained, curves.epochs[-1]), True
        ),
    ]


def structure_claims(
    scores: pd.DataFrame, probes: pd.DataFrame, kinds: dict[str, str], names: list[str]
) -> list[dict[str, Any]]:
    """Both tables carry their replicates. `kinds` gives each task's kind."""
    curves = Curves(scores[scores["measure"] == "svcca"], kinds)
    trained = [epoch for epoch in curves.epochs if epoch >= 1]
    layers = list(enumerate(names))
    last = len(names) - 1

    first, second = (curves.settled("converged", "final", layer=layer) for layer in (1, last))
    bounds = [
        part(
            f"other seed less {task}, {name}",
            curves.final("other_seed", layer=layer)
            - curves.final("tagger", layer=layer, task=task),
        )
        for layer, name in layers[::-1]
        for task in kinds
    ]
    between = []
    for (a, name_a), (b, name_b) in combinations(layers, 2):
        score, pair = curves.final("layers", layer=a, layer_b=b), f"{name_a} and {name_b}"
        between += [
            part(f"{pair}: room below {CLEARLY_BELOW}", CLEARLY_BELOW - score),
            part(f"{pair}: above an untrained tagger", score - curves.final("untrained", layer=b)),
        ]
    decline, baseline = (
        -trend(curves.of(name, layer=0), "epoch", trained) for name in ("tagger", "untrained")
    )
    top = {kind: curves.final("tagger", layer=last, task=curves.tasks(kind)) for kind in KINDS}
    calm = {
        k: curves.settled("stabilised", "tagger", layer=last, task=curves.tasks(k)) for k in KINDS
    }
    topic = {"task": curves.tasks("topic"), "epoch": trained}
    twins = [
        part(
            f"shuffled less real, {name}",
            curves.of("shuffled", layer=layer, **topic) - curves.of("tagger", layer=layer, **topic),
        )
        for layer, name in layers[:0:-1]
    ]
    moved = trend(curves.of("tagger", layer=last), "epoch", trained)
    flat = [
        p
        for layer, name in layers[::-1]
        for accuracy in [trend(pick(probes, ["epoch"], layer=layer), "epoch", trained)]
        for p in within_margin(f"accuracy on {name}", accuracy, FLAT)
    ]
    every_kind = "Needs a task of each kind."
    return [
        claim(
            "S1",
            "The second LSTM layer converges before the first",
            [part("epochs by which the second is earlier", first - second)],
        ),
        claim("S2", "A model of another seed bounds the tagger scores from above", bounds),
        claim("S3", "Layers of one model are similar, but clearly below 1", between),
        claim(
            "S4",
            "The embedding's score against the taggers declines during training",
            [
                part("decline", decline),
                part("decline beyond an untrained tagger", decline - baseline, True),
            ],
        ),
        claim(
            "S5", "The first LSTM layer's score against the taggers dips, then rises", _dip(curves)
        ),
        claim(
            "S6",
            "In the second LSTM layer, POS scores above semantic tags, and those above topic",
            [part(f"{a} less {b}", top[a] - top[b]) for a, b in pairwise(KINDS)],
            every_kind,
        ),
        claim(
            "S7",
            "The second LSTM layer settles on POS, then semantic tags, then topic",
            [part(f"epochs from {a} to {b}", calm[b] - calm[a]) for a, b in pairwise(KINDS)],
            every_kind,
        ),
        claim(
            "S8", "The topic tagger scores below its shuffled twin", twins, "Needs a topic task."
        ),
        claim(
            "S9",
            "Probe accuracy is nearly flat while SVCCA moves",
            [
                *flat,
                part(f"SVCCA's move beyond {FLAT}", moved * np.sign(moved.stack().mean()) - FLAT),
            ],
        ),
    ]
