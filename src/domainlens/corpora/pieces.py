"""How many word pieces documents will have, before the study's tokenizer exists."""

import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from domainlens.corpora.tokenizer import load_tokenizer, train_tokenizer

TRIAL_DOCUMENTS, TRIAL_CHARACTERS = 200, 2000


def estimated_pieces(
    texts: dict[str, list[str]], vocabulary: int
) -> dict[str, NDArray[np.float64]]:
    """Each document's length, at the rate that a trial tokenizer has in its domain."""
    trials = {
        name: [text[:TRIAL_CHARACTERS] for text in documents[:TRIAL_DOCUMENTS]]
        for name, documents in texts.items()
    }
    with tempfile.TemporaryDirectory() as folder:
        everything = [text for trial in trials.values() for text in trial]
        train_tokenizer(everything, vocabulary, [], False, Path(folder))
        tokenizer, _ = load_tokenizer(Path(folder))
    lengths = {}
    for name, trial in trials.items():
        rate = sum(map(len, tokenizer.encode_batch(trial))) / sum(map(len, trial))
        lengths[name] = rate * np.fromiter(map(len, texts[name]), np.float64)
    return lengths


def share_cut_off(lengths: NDArray[np.float64], max_pieces: int) -> float:
    return float(np.maximum(lengths - max_pieces, 0).sum() / max(lengths.sum(), 1))
