"""Contrasts: frames with a row per domain, seed and perhaps more, and a column per block of
held-out groups. They subtract row by row and block by block, which pairs them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from domainlens.analysis.measuring.replicates import BLOCK_COLUMNS

UNITS = ["domain", "seed"]


def pick(table: pd.DataFrame, by: Sequence[str] = (), **where: Any) -> pd.DataFrame:
    """The replicates of the matching rows, averaged to one row per domain, seed and `by`."""
    chosen = np.ones(len(table), bool)
    for column, wanted in where.items():
        chosen &= table[column].isin(wanted if isinstance(wanted, list) else [wanted]).to_numpy()
    table = table[chosen].assign(**{unit: "" for unit in UNITS if unit not in table})
    columns = [column for column in BLOCK_COLUMNS if column in table] or ["score"]
    return table.groupby([*UNITS, *by])[columns].mean().dropna(how="all")


def at(frame: pd.DataFrame, axis: str, level: Any) -> pd.DataFrame:
    return frame[frame.index.get_level_values(axis) == level].droplevel(axis)


def trend(frame: pd.DataFrame, axis: str, order: Sequence[Any]) -> pd.DataFrame:
    """The change from the first level to the last along a line fitted to their ranks.

    Each series runs over the levels that it has, and needs two.
    """
    frame = frame[frame.index.get_level_values(axis).isin(order)].dropna(how="all")
    series = [name for name in frame.index.names if name != axis]
    places = pd.Index(order).get_indexer(frame.index.get_level_values(axis))
    ranks = pd.Series(places, frame.index).groupby(series).rank()
    counts = ranks.groupby(series).transform("size")
    weights = (12 * (ranks - (counts + 1) / 2) / (counts * (counts + 1))).where(counts > 1)
    by_series = frame.mul(weights, axis=0).groupby(series)
    return by_series.sum(skipna=False).dropna(how="all")


def own_less_others(own: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """The diagonal of a domain-by-domain matrix less the rest of its row, with the means of rows
    and columns taken out. `others` has the level `domain_b` too, for the column.

    A column that is high in every row says nothing about domains, yet it would pass for spread
    between them. Taking it out leaves the mean effect as it is.
    """
    levels = list(own.index.names)
    difference = (own - others.groupby(levels).mean()).dropna(how="all")
    if difference.empty:
        return difference
    matrix = [name for name in levels if name != "domain"]
    entries, plain = others.mean(axis=1), difference.mean(axis=1)
    rows = entries.groupby(levels).mean()
    columns = entries.groupby(["domain_b", *matrix]).mean().rename_axis(levels)
    count = plain.groupby(matrix).transform("size")
    # Least squares for a row effect, a column effect and each domain's own entry.
    fitted = (plain + rows - (count - 1) / (count - 2) * (rows + columns)).where(count > 2, plain)
    shift = (fitted - plain).reindex(plain.index)
    return difference.add(shift - shift.groupby(matrix).transform("mean"), axis=0)
