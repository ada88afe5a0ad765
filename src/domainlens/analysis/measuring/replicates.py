"""Means with the per-block replicates that paired intervals need."""

from typing import Any

import numpy as np

from domainlens.similarity.arrays import BLOCKS, blocks_of
from domainlens.similarity.blocks import block_means
from domainlens.similarity.result import mean_interval

BLOCK_COLUMNS = [f"block_{block}" for block in range(BLOCKS)]


def block_columns(replicates: dict[int, float]) -> dict[str, float]:
    return {name: replicates.get(block, np.nan) for block, name in enumerate(BLOCK_COLUMNS)}


def block_mean(values: Any, groups: Any) -> dict[str, float]:
    """The mean of `values`, with an interval and replicates over blocks of `groups`."""
    values, blocks = np.asarray(values, float), blocks_of(np.asarray(groups))
    if not len(values):
        return {"value": np.nan, "low": np.nan, "high": np.nan, **block_columns({})}
    return summarised(block_means(values, blocks))


def summarised(replicates: dict[int, float]) -> dict[str, float]:
    value, low, high = mean_interval(list(replicates.values()) or [np.nan])
    return {"value": value, "low": low, "high": high, **block_columns(replicates)}
