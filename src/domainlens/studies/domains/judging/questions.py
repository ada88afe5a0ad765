"""The questions that users come with, beyond the paper's claims. Each answer is a table whose
intervals cover documents and, where a cell has several, seeds."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import pandas as pd

from domainlens.analysis.judging.contrasts import at, pick
from domainlens.analysis.judging.estimates import summary
from domainlens.analysis.judging.parts import ABOVE, BELOW, Part, outcomes
from domainlens.analysis.judging.verdicts import MIN_SEEDS, RANK_RULES
from domainlens.analysis.measuring.replicates import BLOCK_COLUMNS
from domainlens.studies.domains.judging.evidence import CELL

# Seeds do not redraw the training text, so two samples of one corpus differ by a little, steadily.
# A pair of domains stands out only if it is further than this from the other pairs.
STANDS_OUT = 0.005


def _finished(scores: pd.DataFrame) -> pd.DataFrame:
    final = (scores["epoch"] == "best") | (scores["comparison"] == "untrained")
    return scores[final & (scores["subset"] == "all") & scores["measure"].isin(RANK_RULES)]


def _grouped(table: pd.DataFrame, keys: list[str]) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    for values, rows in table.groupby(keys, sort=False):
        yield dict(zip(keys, values, strict=True)), rows


def specialist(scores: pd.DataFrame) -> pd.DataFrame:
    """Does the mixed model represent a domain as that domain's control does?

    `position` places the score between that of untrained models (0) and the ceiling (1). `lead` is
    the score less that against the other domains' controls.
    """
    table = []
    for labels, rows in _grouped(_finished(scores), [*CELL, "measure", "domain", "layer"]):
        names = ("control", "untrained", "ceiling", "other_domain")
        score, floor, ceiling, others = (pick(rows, comparison=name) for name in names)
        span = (ceiling - floor).mean(axis=1)
        quantities = {
            "score": score,
            "floor": floor,
            "ceiling": ceiling,
            "others": others,
            "position": (score - floor).div(span.where(span > 0), axis=0),
            "lead": score - others,
        }
        table += [
            labels | {"quantity": name} | summary(found) for name, found in quantities.items()
        ]
    return pd.DataFrame(table)


def likeness(scores: pd.DataFrame, learned: set[tuple[str, ...]]) -> pd.DataFrame:
    """Which domains are alike? Two controls' score over all layers, on the text of both.

    `excess` is how far that lies above their scores against the other controls on the same text.
    A pair stands out as `closer` or `farther` under the rules for a verdict.
    """
    between = _finished(scores).query("comparison == 'between_controls'")
    table = []
    for cell, in_cell in _grouped(between, CELL):
        pairs = list(combinations(in_cell["domain"].unique(), 2))
        found = {}
        for measure, rows in in_cell.groupby("measure"):
            matrix = pick(rows, ["domain_b"])
            row_means = matrix.groupby(["domain", "seed"]).transform("mean")
            others = max(1, matrix.index.get_level_values("domain").nunique() - 2)
            excess = (matrix - row_means) * (others + 1) / others
            found[measure] = [(_both(matrix, *pair), _both(excess, *pair)) for pair in pairs]
        sides = [_sides([excess for _, excess in listed]) for listed in found.values()]
        firm = tuple(cell.values()) in learned and in_cell["seed"].nunique() >= MIN_SEEDS
        for measure, listed in found.items():
            for place, ((a, b), (score, excess)) in enumerate(zip(pairs, listed, strict=True)):
                agreed = {side[place] for side in sides}
                row = cell | {"measure": measure, "domain": a, "domain_b": b} | summary(score)
                row |= {"excess": summary(excess)["value"]}
                table.append(
                    row | {"stands_out": agreed.pop() if firm and len(agreed) == 1 else ""}
                )
    return pd.DataFrame(table)


def _both(matrix: pd.DataFrame, a: str, b: str) -> pd.DataFrame:
    """The mean of a pair's two entries, as one unit."""
    first, second = (at(at(matrix, "domain", x), "domain_b", y) for x, y in ((a, b), (b, a)))
    return pd.concat({"": (first + second) / 2}, names=["domain"])


def _sides(excesses: list[pd.DataFrame]) -> list[str]:
    """Each pair is tested against the margin on its own side, with Holm's correction."""
    closer = [excess.mean(axis=None) > 0 for excess in excesses]
    parts = [
        Part("", excess, *((ABOVE, STANDS_OUT) if above else (BELOW, -STANDS_OUT)))
        for excess, above in zip(excesses, closer, strict=True)
    ]
    return [
        "" if outcome < 1 else "closer" if above else "farther"
        for outcome, above in zip(outcomes(parts), closer, strict=True)
    ]


def stitched_losses(stitching: pd.DataFrame) -> pd.DataFrame:
    """Does it matter? The loss of each stitched model, and of the domain's control `alone`.

    The intervals are those of the penalty, since all these models read the same documents.
    """
    if stitching.empty:
        return stitching
    alone = stitching.query("comparison == 'control'").assign(comparison="alone")
    alone[BLOCK_COLUMNS] *= 0
    both = pd.concat([alone, stitching], ignore_index=True)
    both[BLOCK_COLUMNS] = both[BLOCK_COLUMNS].add(both["own_loss"], axis=0)
    keys = [*CELL, "comparison", "domain", "layer"]
    return pd.DataFrame(labels | summary(pick(rows)) for labels, rows in _grouped(both, keys))
