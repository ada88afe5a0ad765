"""Results as table rows, each with the per-block replicates that paired intervals need."""

from typing import Any

import numpy as np

from domainlens.errors import InputError
from domainlens.similarity import MEASURES, Moments
from domainlens.similarity.arrays import BLOCKS, blocks_of
from domainlens.similarity.result import mean_interval

SCORE_COLUMNS = ["measure", "score", "chance", "held_out", "low", "high"]
SCORE_COLUMNS += ["rows", "types", "kept_a", "kept_b", "note"]
BLOCK_COLUMNS = [f"block_{block}" for block in range(BLOCKS)]


def block_columns(replicates: dict[int, float]) -> dict[str, float]:
    return {name: replicates.get(block, np.nan) for block, name in enumerate(BLOCK_COLUMNS)}


def block_mean(values: Any, groups: Any) -> dict[str, float]:
    """The mean of `values`, with an interval and replicates over blocks of `groups`."""
    values, blocks = np.asarray(values, float), blocks_of(np.asarray(groups))
    if not len(values):
        return {"value": np.nan, "low": np.nan, "high": np.nan, **block_columns({})}
    mean, present = values.mean(), np.unique(blocks).tolist()
    # Weighted by size, so that the replicates average to the plain mean.
    weight = len(present) / len(values)
    replicates = {b: mean + (values[blocks == b] - mean).sum() * weight for b in present}
    return summarised(replicates)


def summarised(replicates: dict[int, float]) -> dict[str, float]:
    value, low, high = mean_interval(list(replicates.values()) or [np.nan])
    return {"value": value, "low": low, "high": high, **block_columns(replicates)}


def score_row(moments: Moments, measure: str, keep: int | float) -> dict[str, Any]:
    """One measure as a table row. What cannot be scored gets a note in place of a number."""
    row = empty_row(measure, moments.rows, "")
    try:
        result = MEASURES[measure](moments, **({"keep": keep} if measure == "svcca" else {}))
        row |= {"score": result.score, "chance": result.chance}
        row |= {"kept_a": result.kept[0], "kept_b": result.kept[1]}
        if result.interval:
            row |= {"held_out": result.held_out, **block_columns(result.replicates)}
            row["low"], row["high"] = result.interval
    except InputError as error:
        row["note"] = str(error)
    return row


def empty_row(measure: str, rows: int, note: str) -> dict[str, Any]:
    blank = dict.fromkeys(SCORE_COLUMNS, np.nan) | block_columns({})
    return blank | {"measure": measure, "rows": rows, "note": note}
