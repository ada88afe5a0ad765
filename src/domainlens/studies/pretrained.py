"""Two Hugging Face models, compared layer by layer on the same text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
import torch
from tqdm import tqdm

from domainlens.activations.pretrained import Aligned, Reader, align, pooled, same_tokens
from domainlens.config import Columns
from domainlens.corpora.overview import read_texts
from domainlens.errors import InputError
from domainlens.similarity import Moments
from domainlens.similarity.arrays import BLOCKS
from domainlens.similarity.matrix import svcca_matrix
from domainlens.similarity.measures import checked_keep
from domainlens.studies.rows import SCORE_COLUMNS, score_row
from domainlens.studies.scoring import moments_bytes
from domainlens.training.engine.operations import keep_freed_memory

MEASURES, DOMAIN_MEASURES = ("svcca", "pwcca", "cka", "procrustes"), ("svcca", "cka")
CHUNK_ROWS = 4096
MATRIX_ROWS = 12_000
# A row is an outlier where its norm is this many times its layer's median.
OUTLIER_RATIO = 8


@dataclass(frozen=True)
class ModelComparison:
    scores: pd.DataFrame  # a row per pair of layers and measure
    domains: pd.DataFrame  # the same for each domain, if there are several
    matrix: pd.DataFrame  # SVCCA and chance for every pair of layers, on a sample of the rows
    unit: str  # what a row is: "token" or "word"
    rows: int
    outliers: int  # rows left out

    @property
    def summary(self) -> str:
        return (
            f"{self.rows:,} rows, one per {self.unit}; {self.outliers:,} more were left out for "
            f"a norm over {OUTLIER_RATIO} times their layer's median."
        )


def compare_models(
    a: str | Path,
    b: str | Path,
    text: str | Path | Sequence[str] | Mapping[str, Sequence[str]],
    *,
    layers: Sequence[int | str] | None = None,
    keep: int | float = 0.99,
    max_length: int = 512,
    batch_size: int = 16,
    plain: bool = False,
    keep_outliers: bool = False,
) -> ModelComparison:
    """`text` is a path, a list of documents, or lists by domain.

    Each layer of `a` meets the layer of `b` at the same relative depth. `plain` gives scores and
    chance alone: no held-out values, domains or matrix.
    """
    keep = checked_keep(keep)
    if isinstance(text, str | Path):
        text = read_texts(Path(text), Columns(), 1000)
    texts = text if isinstance(text, Mapping) else {"": text}
    readers = Reader(str(a), max_length), Reader(str(b), max_length)
    pairs = _layer_pairs(readers, layers, 1 / BLOCKS if plain else 2 + (len(texts) > 1))
    unit, aligned = _align(readers, texts)
    total = sum(len(document.words) for documents in aligned.values() for document in documents)
    if plain:
        aligned = {"": [document for documents in aligned.values() for document in documents]}
    keep_freed_memory()

    by_document, by_word = ({pair: Moments() for pair in pairs} for _ in range(2))
    outliers, sample = _Outliers(keep_outliers), _Sample(total)
    domain_rows, types, number = [], set[str](), 0
    with tqdm(total=total, desc="Reading", unit=" rows", mininterval=1) as bar:
        for domain, documents in aligned.items():
            here, seen = {pair: Moments() for pair in pairs}, set[str]()
            for chunk in _chunks(documents):
                x, y, kept = _read(readers, chunk, batch_size, outliers)
                words = np.array([word for d in chunk for word in d.words], object)[kept]
                groups = np.repeat(np.arange(len(chunk)) + number, [len(d.words) for d in chunk])
                for i, j in pairs:
                    here[i, j].update(x[i], y[j], groups=None if plain else groups[kept])
                    if not plain:
                        by_word[i, j].update(x[i], y[j], groups=words)
                if not plain:
                    sample.add(x, y)
                seen.update(words)
                number += len(chunk)
                bar.update(len(kept))
            types |= seen
            if len(aligned) == 1:
                by_document = here
                continue
            for pair, moments in here.items():
                found = _rows(pair, moments, None, DOMAIN_MEASURES, keep, len(seen))
                domain_rows += [{"domain": domain, **row} for row in found]
                by_document[pair].merge(moments)
    table = [
        row
        for pair in tqdm(pairs, desc="Scoring", unit=" layers")
        for row in _rows(pair, by_document.pop(pair), by_word.pop(pair), MEASURES, keep, len(types))
    ]
    if all(np.isnan(row["score"]) for row in table):
        raise InputError(table[-1]["note"])
    frames = pd.DataFrame(table), pd.DataFrame(domain_rows), sample.matrix(keep)
    return ModelComparison(*frames, unit, total - outliers.count, outliers.count)


def _layer_pairs(
    readers: tuple[Reader, Reader], layers: Sequence[int | str] | None, copies: float
) -> list[tuple[int, int]]:
    first, second = (reader.widths for reader in readers)
    known = {str(layer): layer % len(first) for layer in range(-len(first), len(first))}
    if unknown := [layer for layer in layers or () if str(layer).strip() not in known]:
        listed = ", ".join(map(str, range(len(first))))
        raise InputError(f"there is no layer '{unknown[0]}'; the first model's layers are {listed}")
    chosen = sorted({known[str(n).strip()] for n in layers} if layers else range(len(first)))
    pairs = [(i, int(i * (len(second) - 1) / max(1, len(first) - 1) + 0.5)) for i in chosen]
    needed = copies * sum(moments_bytes(first[i] + second[j]) for i, j in pairs)
    if needed > (free := psutil.virtual_memory().available):
        raise InputError(
            f"{len(pairs)} layers need {needed / 1e9:.0f} GB, and {free / 1e9:.0f} GB are free; "
            "choose fewer with --layers, or use --plain"
        )
    return pairs


def _align(
    readers: tuple[Reader, Reader], texts: Mapping[str, Sequence[str]]
) -> tuple[str, dict[str, list[Aligned]]]:
    named = [(name, text) for name, listed in texts.items() for text in listed if text.strip()]
    if not named:
        raise InputError("the text has no documents; give some")
    first, second = (reader.encode([text for _, text in named]) for reader in readers)
    by_token, aligned = same_tokens(first, second), dict[str, list[Aligned]]()
    for (name, text), x, y in zip(named, first, second, strict=True):
        if (document := align(text, x, y, by_token)).words:
            aligned.setdefault(name, []).append(document)
    return "token" if by_token else "word", aligned


def _chunks(documents: list[Aligned]) -> Iterator[list[Aligned]]:
    """Longest first, so that batches need little padding; the same whatever the batch size."""
    chunk, rows = [], 0
    for document in sorted(documents, key=lambda d: -len(d.sides[0].ids)):
        chunk.append(document)
        if (rows := rows + len(document.words)) >= CHUNK_ROWS:
            yield chunk
            chunk, rows = [], 0
    if chunk:
        yield chunk


class _Outliers:
    """Finds tokens such as GPT-2's first, whose one direction would hold nearly all variance."""

    def __init__(self, keep: bool) -> None:
        self.keep, self.count = keep, 0
        self._medians: dict[int, torch.Tensor] = {}

    def among(self, states: list[torch.Tensor], side: int) -> torch.Tensor:
        """1 for each token that is huge in some layer. The first chunk sets the scale."""
        norms = torch.stack([state.norm(dim=1) for state in states], 1)
        limits = OUTLIER_RATIO * self._medians.setdefault(side, norms.median(0).values)
        return ((norms > limits).any(1, keepdim=True) & (not self.keep)).float()


def _read(
    readers: tuple[Reader, Reader], chunk: list[Aligned], batch_size: int, outliers: _Outliers
) -> tuple[list[torch.Tensor], list[torch.Tensor], Any]:
    """Both sides' layers without the outliers, and the mask of the rows that they keep."""
    sides, huge = [], []
    for side, reader in enumerate(readers):
        states = reader.states([document.sides[side] for document in chunk], batch_size)
        huge.append(pooled(outliers.among(states, side), chunk, side)[:, 0] > 0)
        sides.append([pooled(state, chunk, side) for state in states])
    kept = ~(huge[0] | huge[1])
    if not kept.all():
        outliers.count += int((~kept).sum())
        sides = [[state[kept] for state in states] for states in sides]
    return sides[0], sides[1], kept.cpu().numpy()


class _Sample:
    """About MATRIX_ROWS rows of every layer, which is all that the matrix holds in memory."""

    def __init__(self, total: int) -> None:
        self._share, self._draw = MATRIX_ROWS / max(total, 1), np.random.default_rng(0)
        self._sides: tuple[list[Any], list[Any]] = ([], [])

    def add(self, *sides: list[torch.Tensor]) -> None:
        rows = np.flatnonzero(self._draw.random(len(sides[0][0])) < self._share)
        for held, states in zip(self._sides, sides, strict=True):
            held.append([state[rows].cpu().numpy() for state in states])

    def matrix(self, keep: int | float) -> pd.DataFrame:
        if not self._sides[0]:
            return pd.DataFrame()
        xs, ys = ([np.concatenate(p) for p in zip(*side, strict=True)] for side in self._sides)
        scores, chance = svcca_matrix(xs, ys, keep)
        return pd.DataFrame(
            {"layer": i, "layer_b": j, "score": score, "chance": chance[i, j], "rows": len(xs[0])}
            for (i, j), score in np.ndenumerate(scores)
        )


def _rows(
    pair: tuple[int, int],
    by_document: Moments,
    by_word: Moments | None,
    measures: Sequence[str],
    keep: int | float,
    types: int,
) -> Iterator[dict[str, Any]]:
    for measure in measures:
        row = score_row(by_document, measure, keep) | {"types": types}
        words = (
            score_row(by_word, measure, keep)["held_out"] if by_word and by_word.rows else np.nan
        )
        shown = {column: row[column] for column in SCORE_COLUMNS}
        yield {"layer": pair[0], "layer_b": pair[1], **shown, "held_out_words": words}
