"""Where general and specific words lie: the PCA picture, and how well the classes separate."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from domainlens.analysis.measuring.replicates import summarised
from domainlens.similarity.arrays import BLOCKS, Array, blocks_of

PICTURED_WORDS = 120
# Two words are matched if one was seen at most this many times as often as the other.
MATCHING_RATIO = 1.25
MIN_MATCHED_PAIRS = 30


def one_row_per_word(words: pd.Series, classes: dict[str, str]) -> pd.DataFrame:
    """A random occurrence of each classed word, so that frequent words do not fill the picture."""
    rows = pd.DataFrame({"word": words, "subset": words.map(classes)}).dropna()
    return rows.sample(frac=1, random_state=0).drop_duplicates("word")


def joint_pca(sides: dict[str, Array], rows: pd.DataFrame) -> list[dict[str, Any]]:
    """One PCA over both models' rows."""
    shown = (rows.groupby("subset").cumcount() < PICTURED_WORDS).to_numpy()
    if shown.sum() < 2:
        return []
    stacked = np.concatenate([side[shown] for side in sides.values()])
    mean = stacked.mean(0)
    plane = np.linalg.svd(stacked - mean, full_matrices=False)[2][:2].T
    return [
        {"model": model, "subset": subset, "x": x, "y": y}
        for model, side in sides.items()
        for subset, (x, y) in zip(rows["subset"][shown], (side[shown] - mean) @ plane, strict=True)
    ]


def matched_separation(
    states: Array, rows: pd.DataFrame, seen: Mapping[str, int]
) -> dict[str, float]:
    """`separation` on pairs of a specific and a general word that the model saw equally often.

    Frequency alone tells the classes apart, and pooling domains makes general words more frequent.
    """
    counts = np.array([seen.get(word, 0) for word in rows["word"]])
    specific, general = (
        np.flatnonzero((rows["subset"] == kind) & (counts > 0)) for kind in ("specific", "general")
    )
    apart = np.abs(np.log(counts[specific, None] / counts[general]))
    close = apart <= np.log(MATCHING_RATIO)
    first, second = linear_sum_assignment(np.where(close, apart, len(rows)))
    matched = close[first, second]
    first, second = specific[first[matched]], general[second[matched]]
    if len(first) < MIN_MATCHED_PAIRS:
        return {"pairs": len(first)} | summarised({})
    pairs = np.tile(rows["word"].to_numpy()[first], 2)  # a pair is held out as one
    area = separation(states[np.r_[first, second]], np.arange(len(pairs)) < len(first), pairs)
    bounds = {end: float(np.clip(area[end], 0, 1)) for end in ("low", "high")}
    return {"pairs": len(first)} | area | bounds


def separation(states: Array, specific: NDArray[np.bool_], words: Any) -> dict[str, float]:
    """The AUC for telling specific from general words along the line between the class means.

    The line is drawn through the other blocks' words, so unrelated classes score 0.5.
    """
    blocks, areas = blocks_of(np.asarray(words)), {}
    for block in range(BLOCKS):
        test = blocks == block
        parts = [side & kind for side in (~test, test) for kind in (specific, ~specific)]
        if all(part.any() for part in parts):
            along = states @ (states[parts[0]].mean(0) - states[parts[1]].mean(0))
            areas[block] = float(np.sign(along[parts[2], None] - along[parts[3]]).mean() + 1) / 2
    return summarised(areas)
