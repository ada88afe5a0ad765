"""Which rows are general, specific, or matched to the specific ones in rarity."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from domainlens.corpora.words import LETTER_WORD


def word_subsets(
    words: pd.Series, classes: dict[str, str], frequencies: Mapping[str, int]
) -> dict[str, NDArray[np.bool_]]:
    """Masks over the rows, from each row's word and how often the domain's control saw it."""
    kinds = words.map(classes)
    specific = (kinds == "specific").to_numpy()
    return {
        "general": (kinds == "general").to_numpy(),
        "specific": specific,
        "matched": _matched(words, specific, frequencies),
    }


def _matched(
    words: pd.Series, specific: NDArray[np.bool_], frequencies: Mapping[str, int]
) -> NDArray[np.bool_]:
    """For each specific word another word, as frequent in training and with as many rows."""
    wanted = words[specific].value_counts().sort_index()
    offered = words[~specific].value_counts().sort_index()
    offered = offered[[bool(LETTER_WORD.fullmatch(w) and w in frequencies) for w in offered.index]]

    def place(rows: pd.Series) -> NDArray[np.float64]:
        return np.log(np.c_[[1 + frequencies.get(word, 0) for word in rows.index], rows])

    distances = ((place(wanted)[:, None] - place(offered)) ** 2).sum(-1)
    matched = words.isin(offered.index[linear_sum_assignment(distances)[1]]).to_numpy().copy()
    # Surplus rows go at random, but never a word's first, so that the types stay matched.
    spare = np.flatnonzero(matched & words.duplicated().to_numpy())
    surplus = max(0, int(matched.sum() - specific.sum()))
    matched[np.random.default_rng(0).permutation(spare)[:surplus]] = False
    return matched
