"""The domain paper's claims, D1 to D12."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from domainlens.analysis.judging.verdicts import Part, at, claim, part, pick, trend, within_margin

CELL = ["capacity", "data"]
# D6: how far general words may score from all words and still be "like" them.
ALIKE = 0.05

Claims = list[dict[str, Any]]


@dataclass(frozen=True)
class Scores:
    """SVCCA rows, with the capacities and data sizes from small to large."""

    table: pd.DataFrame
    capacities: list[Any]
    data_sizes: list[Any]

    @property
    def layers(self) -> list[int]:
        return sorted(self.table["layer"].unique())

    def of(self, comparison: str = "control", subset: str = "all", **where: Any) -> pd.DataFrame:
        where.setdefault("epoch", "0" if comparison == "untrained" else "best")
        return pick(self.table, [*CELL, "layer"], comparison=comparison, subset=subset, **where)

    def along(self, axis: str, frame: pd.DataFrame) -> pd.DataFrame:
        return trend(frame, axis, self.capacities if axis == "capacity" else self.data_sizes)

    def grid_trend(self, name: str, axis: str, layer: int, sign: int) -> list[Part]:
        trained = self.of(layer=layer)
        change = sign * self.along(axis, trained)
        parts = [part(name, change, False, **self._series(axis, layer, sign))]
        # Untrained models see no data, so they have a trend over capacity alone.
        if axis == "capacity" and (self.table["comparison"] == "untrained").any():
            untrained = sign * self.along(axis, self.of("untrained", layer=layer))
            parts.append(part(f"{name}, beyond untrained models", change - untrained, True))
        return parts

    def _series(self, axis: str, layer: int, sign: int) -> dict[str, int]:
        """How many of the paper's in-sample series move the claimed way."""
        rows = self.table[
            ["domain", "seed", *CELL, "comparison", "subset", "epoch", "layer", "score"]
        ]
        scores = pick(rows, CELL, comparison="control", subset="all", epoch="best", layer=layer)
        order = self.capacities if axis == "capacity" else self.data_sizes
        series = sign * scores["score"].unstack(axis).reindex(columns=order).dropna().to_numpy()
        if len(order) < 2:
            return {}
        return {
            "series": len(series),
            "monotone": int((np.diff(series) > 0).all(1).sum()),
            "end_to_end": int((series[:, -1] > series[:, 0]).sum()),
        }


def grid_claims(scores: Scores) -> Claims:
    """D3 to D5, which need nothing but the grid of scores."""
    first, last = scores.layers[0], scores.layers[-1]
    return [
        claim(
            "D3",
            "More data lowers the score",
            scores.grid_trend("fall with data, first layer", "data", first, -1)
            + scores.grid_trend("fall with data, last layer", "data", last, -1),
            "Needs two data sizes.",
        ),
        claim(
            "D4",
            "Capacity raises the score in the first layer",
            scores.grid_trend("rise with capacity", "capacity", first, 1),
            "Needs two capacities.",
        ),
        claim(
            "D5",
            "Capacity lowers the score in the last layer",
            scores.grid_trend("fall with capacity", "capacity", last, -1),
            "Needs two capacities.",
        ),
    ]


def _depth_claims(scores: Scores) -> Claims:
    def fall_with_depth(comparison: str) -> pd.DataFrame:
        return -trend(scores.of(comparison), "layer", scores.layers)

    def gap(comparison: str) -> pd.DataFrame:
        return -trend(scores.of(comparison), "layer", [scores.layers[0], scores.layers[-1]])

    start, depth = scores.of(epoch="0"), fall_with_depth("control")
    return [
        claim(
            "D1",
            "The score starts at 1, falls, and ends ordered by depth",
            [
                part("fall with depth", depth),
                part("fall during training", start - scores.of()),
                part("start above 0.999", start - 0.999),
                part(
                    "fall with depth, beyond untrained models",
                    depth - fall_with_depth("untrained"),
                    True,
                ),
            ],
        ),
        claim(
            "D2",
            "The gap between first and last layer is larger when trained than untrained",
            [part("other_seed gap less untrained gap", gap("other_seed") - gap("untrained"))],
            "Needs the control other_seed.",
        ),
    ]


def _word_claims(scores: Scores) -> Claims:
    first, last = scores.layers[0], scores.layers[-1]
    general = scores.of(subset="general") - scores.of(subset="all_by_word")

    def rise(comparison: str, subset: str) -> pd.DataFrame:
        frame = scores.of(comparison, subset, layer=last, data=scores.data_sizes[-1])
        return scores.along("capacity", frame)

    specific = rise("control", "specific")
    return [
        claim(
            "D6",
            "General words score like all words",
            within_margin("first layer", at(general, "layer", first), ALIKE)
            + within_margin("last layer", at(general, "layer", last), ALIKE),
        ),
        claim(
            "D7",
            "With ample data, capacity raises the last layer's score on specific words",
            [
                part("rise with capacity", specific),
                part(
                    "rise beyond untrained models", specific - rise("untrained", "specific"), True
                ),
                part("rise beyond matched words", specific - rise("control", "matched"), True),
            ],
            "Needs two capacities and enough specific words.",
        ),
    ]


def _behaviour_claims(scores: Scores, tables: dict[str, pd.DataFrame]) -> Claims:
    def overlap(quantity: str, subset: str, sign: int) -> list[Part]:
        trained, untrained = (
            sign * scores.along("capacity", pick(tables["overlaps"], CELL, **where))
            for comparison in ("control", "untrained")
            for where in [{"quantity": quantity, "subset": subset, "comparison": comparison}]
        )
        name = f"{'rise' if sign > 0 else 'fall'} with capacity, {subset} words"
        beyond = part(f"{name}, beyond untrained models", trained - untrained, True)
        return [part(name, trained), beyond]

    mixed, control = (pick(tables["separation"], CELL, model=m) for m in ("mixed", "control"))
    losses = tables["test_losses"]
    own = losses[(losses["model"] == "mixed") | (losses["model"] == "control_" + losses["domain"])]
    loss, sizes = pick(own, CELL), scores.capacities
    first_gain, last_gain = (-trend(loss, "capacity", ends) for ends in (sizes[:2], sizes[-2:]))
    levelling = first_gain - last_gain if len(sizes) > 2 else first_gain.iloc[:0]
    too_few = "Needs two capacities and words of both classes as single pieces."
    return [
        claim(
            "D8",
            "The two models' embedding neighbours overlap more as capacity grows",
            overlap("neighbours", "general", 1) + overlap("neighbours", "specific", 1),
            too_few,
        ),
        claim(
            "D9",
            "With capacity, predictions overlap more for specific words and less for general ones",
            overlap("predictions", "specific", 1) + overlap("predictions", "general", -1),
            too_few,
        ),
        claim(
            "D10",
            "The mixed model separates general from specific words more than the control does",
            [part("mixed AUC less control AUC", mixed - control)],
            "Needs words of both classes.",
        ),
        claim(
            "D11",
            "The loss falls with data and levels off with capacity",
            [
                part("fall with data", -scores.along("data", loss)),
                part("first gain from capacity less the last", levelling),
            ],
            "Needs two data sizes and three capacities.",
        ),
    ]


def domain_claims(
    tables: dict[str, pd.DataFrame], capacities: list[str], data_sizes: list[str]
) -> Claims:
    """`tables` holds scores, overlaps, separation and test_losses, each with its replicates."""
    svcca = tables["scores"][tables["scores"]["measure"] == "svcca"]
    scores = Scores(svcca, capacities, data_sizes)
    closer = claim(
        "D12",
        "On a domain's text, the mixed model is closer to that domain's control than to the others",
        [part("control less other_domain", scores.of() - scores.of("other_domain"))],
    )
    return [
        *_depth_claims(scores),
        *grid_claims(scores),
        *_word_claims(scores),
        *_behaviour_claims(scores, tables),
        closer,
    ]
