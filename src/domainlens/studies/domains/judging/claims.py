"""The domain study's claims. D12 is ours, and D2 is our like-for-like form of the paper's."""

from itertools import pairwise

import numpy as np
import pandas as pd

from domainlens.analysis.judging.contrasts import at, own_less_others, pick, trend
from domainlens.analysis.judging.parts import ABOVE, BELOW, Part, within_margin
from domainlens.analysis.judging.verdicts import Claim
from domainlens.studies.domains.judging.evidence import CELL, Results

# D6: how far general words may score from all words and still be "like" them.
ALIKE = 0.05
UNTRAINED = "untrained models"
FROM_TO = {"capacity": "from the smallest to the largest model", "data": "from least to most data"}


def _ordered_by_depth(results: Results) -> list[Part]:
    def drop(comparison: str, lower: int, upper: int) -> pd.DataFrame:
        scores = results.of(comparison)
        return at(scores, "layer", lower) - at(scores, "layer", upper)

    start = results.of(epoch="0")
    return [
        Part("the score before training", start, ABOVE, 0.999),
        Part("the change in the score during training", results.of() - start, BELOW),
        *(
            Part(
                f"the score of layer {lower} less that of layer {upper}",
                drop("control", lower, upper),
                controls={UNTRAINED: drop("untrained", lower, upper)},
            )
            for lower, upper in pairwise(results.layers)
        ),
    ]


def _gap_grows(results: Results) -> list[Part]:
    ends = [results.layers[-1], results.layers[0]]
    trained, untrained = (trend(results.of(c), "layer", ends) for c in ("other_seed", "untrained"))
    name = "the first layer's lead over the last in trained models, less that in untrained ones"
    return [Part(name, trained - untrained)]


def _grid_trend(results: Results, axis: str, end: int, side: int) -> Part:
    layer, scores = results.layers[end], results.tables["scores"]
    controls = {}
    # Untrained models see no data, so they have a trend over capacity alone.
    if axis == "capacity" and (scores["comparison"] == "untrained").any():
        controls[UNTRAINED] = results.along(axis, results.of("untrained", layer=layer))
    return Part(
        f"the change in the {'last' if end else 'first'} layer's score {FROM_TO[axis]}",
        results.along(axis, results.of(layer=layer)),
        side,
        controls=controls,
        counts=_series(results, axis, layer, side),
    )


def _series(results: Results, axis: str, layer: int, side: int) -> dict[str, int]:
    """How many of the paper's in-sample series move the claimed way."""
    where = {"comparison": "control", "subset": "all", "epoch": "best", "layer": layer}
    rows = results.tables["scores"][["domain", "seed", *CELL, *where, "score"]]
    order = results.capacities if axis == "capacity" else results.data_sizes
    scores = pick(rows, CELL, **where)["score"].unstack(axis).reindex(columns=order)
    if len(order) < 2 or not len(series := side * scores.dropna().to_numpy()):
        return {}
    return {
        "series": len(series),
        "monotone": int((np.diff(series) > 0).all(1).sum()),
        "end_to_end": int((series[:, -1] > series[:, 0]).sum()),
    }


def _general_like_all(results: Results) -> list[Part]:
    difference = results.of(subset="general") - results.of(subset="all_by_word")
    return [
        part
        for name, layer in (("first", results.layers[0]), ("last", results.layers[-1]))
        for part in within_margin(
            f"the {name} layer's score on general words less that on all words",
            at(difference, "layer", layer),
            ALIKE,
        )
    ]


def _specific_words_rise(results: Results) -> list[Part]:
    def rise(comparison: str, subset: str) -> pd.DataFrame:
        where = {"layer": results.layers[-1], "data": results.data_sizes[-1]}
        return results.along("capacity", results.of(comparison, subset, (), **where))

    name = f"the change in the last layer's score on specific words {FROM_TO['capacity']}"
    controls = {
        UNTRAINED: rise("untrained", "specific"),
        "as rare words": rise("control", "matched"),
    }
    return [Part(name, rise("control", "specific"), controls=controls)]


def _overlap(results: Results, quantity: str, subset: str, side: int) -> Part:
    def change(comparison: str) -> pd.DataFrame:
        where = {"quantity": quantity, "subset": subset, "data": results.data_sizes[-1]}
        overlaps = pick(results.tables["overlaps"], CELL, comparison=comparison, **where)
        return results.along("capacity", overlaps)

    name = f"the change in the overlap of {quantity} for {subset} words {FROM_TO['capacity']}"
    return Part(
        name,
        change("control"),
        side,
        controls={UNTRAINED: change("untrained")},
        unit="share of the top five",
    )


def _separates_more(results: Results) -> list[Part]:
    areas = results.tables["separation"]
    mixed, control = (pick(areas, [*CELL, "layer"], model=m) for m in ("mixed", "control"))
    return [
        Part(
            "the mixed model's AUC between the word classes less the control's",
            mixed - control,
            unit="AUC",
        )
    ]


def _loss_levels_off(results: Results) -> list[Part]:
    losses, sizes = results.tables["test_losses"], results.capacities
    own = losses[(losses["model"] == "mixed") | (losses["model"] == "control_" + losses["domain"])]
    loss = pick(own, CELL)
    first, last = (trend(loss, "capacity", ends) for ends in (sizes[:2], sizes[-2:]))
    return [
        Part(
            f"the change in test loss {FROM_TO['data']}",
            results.along("data", loss),
            BELOW,
            unit="nats",
        ),
        Part(
            "the loss saved by the first step in capacity less that saved by the last",
            last - first if len(sizes) > 2 else first.iloc[:0],
            unit="nats",
        ),
    ]


def _own_control_is_closest(results: Results) -> list[Part]:
    def lead(subset: str, **where: int) -> pd.DataFrame:
        others = results.of("other_domain", subset, ("domain_b",), **where)
        return own_less_others(results.of("control", subset, (), **where), others)

    name = "the score against the text's own control less that against the others"
    return [
        Part(f"{name}, on all words", lead("all")),
        Part(f"{name}, on specific words", lead("specific", layer=results.layers[-1])),
    ]


GRID_CLAIMS: list[Claim[Results]] = [
    Claim(
        "D3",
        "More data lowers the score",
        lambda results: [_grid_trend(results, "data", end, BELOW) for end in (0, -1)],
        "It needs two data sizes.",
    ),
    Claim(
        "D4",
        "Capacity raises the score in the first layer",
        lambda results: [_grid_trend(results, "capacity", 0, ABOVE)],
        "It needs two capacities.",
    ),
    Claim(
        "D5",
        "Capacity lowers the score in the last layer",
        lambda results: [_grid_trend(results, "capacity", -1, BELOW)],
        "It needs two capacities.",
    ),
]
SINGLE_PIECES = "It needs two capacities, and words of both classes that are single pieces."
CLAIMS: list[Claim[Results]] = [
    Claim("D1", "The score starts at 1, falls, and ends ordered by depth", _ordered_by_depth),
    Claim(
        "D2",
        "The gap between first and last layer is larger when trained than untrained",
        _gap_grows,
        "It needs the control other_seed.",
    ),
    *GRID_CLAIMS,
    Claim(
        "D6",
        "General words score like all words",
        _general_like_all,
        "It needs more general words than the first layer has directions.",
    ),
    Claim(
        "D7",
        "With ample data, capacity raises the last layer's score on specific words",
        _specific_words_rise,
        "It needs two capacities and enough specific words.",
    ),
    Claim(
        "D8",
        "The two models' embedding neighbours overlap more as capacity grows",
        lambda results: [
            _overlap(results, "neighbours", s, ABOVE) for s in ("general", "specific")
        ],
        SINGLE_PIECES,
    ),
    Claim(
        "D9",
        "With capacity, predictions overlap more for specific words and less for general ones",
        lambda results: [
            _overlap(results, "predictions", "specific", ABOVE),
            _overlap(results, "predictions", "general", BELOW),
        ],
        SINGLE_PIECES,
    ),
    Claim(
        "D10",
        "The mixed model separates general from specific words more than the control does",
        _separates_more,
        "It needs enough general and specific words that a model saw equally often.",
    ),
    Claim(
        "D11",
        "The loss falls with data and levels off with capacity",
        _loss_levels_off,
        "It needs two data sizes and three capacities.",
    ),
    Claim(
        "D12",
        "On a domain's text, the mixed model is closer to that domain's control than to the others",
        _own_control_is_closest,
        "It needs enough specific words.",
    ),
]
