"""A score as a table row."""

from pathlib import Path
from typing import Any

import numpy as np

from domainlens.analysis.measuring.measures import MEASURES, Directions
from domainlens.analysis.measuring.replicates import block_columns
from domainlens.errors import InputError

SCORE_COLUMNS = ["measure", "score", "chance", "held_out", "low", "high"]
SCORE_COLUMNS += ["rows", "types", "kept_a", "kept_b", "note"]


def score_row(
    gathered: Any, measure: str, directions: Directions, held_out: bool = True
) -> dict[str, Any]:
    """One measure as a table row. What cannot be scored gets a note in place of a number."""
    row = empty_row(measure, gathered.rows, "")
    try:
        result = MEASURES[measure].score(gathered, directions)
        row |= {"score": result.score, "chance": result.chance}
        row |= {"kept_a": result.kept[0], "kept_b": result.kept[1]}
        if held_out and result.interval:
            row |= {"held_out": result.held_out, **block_columns(result.replicates)}
            row["low"], row["high"] = result.interval
    except InputError as error:
        row["note"] = str(error)
    return row


def empty_row(measure: str, rows: int, note: str) -> dict[str, Any]:
    blank = dict.fromkeys(SCORE_COLUMNS, np.nan) | block_columns({})
    return blank | {"measure": measure, "rows": rows, "note": note}


def save_rows(rows: list[dict[str, Any]], path: Path) -> None:
    import pandas as pd

    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(rows).to_parquet(path, index=False)
