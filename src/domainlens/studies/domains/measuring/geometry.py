"""Where general and specific words lie: the PCA picture, and how well the classes separate."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from domainlens.analysis.measuring.replicates import summarised
from domainlens.similarity.arrays import BLOCKS, Array, blocks_of

PICTURED_WORDS = 120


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
