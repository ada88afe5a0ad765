"""Two Hugging Face models, compared layer by layer on the same text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from tqdm import tqdm

from domainlens.analysis.measuring.measures import Directions
from domainlens.analysis.measuring.rows import SCORE_COLUMNS
from domainlens.analysis.measuring.scoring import ALL, Pair, Scorer, Subset, Types, moments_bytes
from domainlens.corpora.overview import read_texts
from domainlens.corpora.settings import Columns
from domainlens.errors import InputError
from domainlens.models.checkpoints.alignment import Aligned, align, pooled, same_tokens
from domainlens.models.checkpoints.memory import require_memory
from domainlens.models.checkpoints.reader import Reader, Source
from domainlens.similarity.arrays import BLOCKS
from domainlens.similarity.display import axes
from domainlens.similarity.huge_rows import NormCounts, left_out
from domainlens.similarity.layer_matrix import TooFewRowsError
from domainlens.similarity.layer_matrix import layers as layer_matrix
from domainlens.similarity.measures import checked_keep

MEASURES, DOMAIN_MEASURES = ("svcca", "pwcca", "cka", "procrustes"), ("svcca", "cka")
BY_WORD = "all_by_word"
CHUNK_ROWS = 4096
MATRIX_ROWS = 12_000

Model = str | Path | tuple[Any, Any]  # a name, a folder, or a model and its tokenizer


@dataclass(frozen=True)
class ModelComparison:
    scores: pd.DataFrame  # a row per pair of layers and measure
    domains: pd.DataFrame  # the same for each domain, if there are several
    matrix: pd.DataFrame  # SVCCA and chance for every pair of layers, on a sample of the rows
    unit: str  # what a row is: "token" or "word"
    rows: int
    outliers: int  # rows left out
    sources: tuple[tuple[str, str], ...]  # each model's name, and where its tokenizer is from

    @property
    def summary(self) -> str:
        borrowed = [
            f" '{model}' was read with the tokenizer of '{tokenizer}'."
            for model, tokenizer in self.sources
            if model != tokenizer
        ]
        rows = f"{self.rows:,} rows, one per {self.unit}; {left_out(self.outliers)}."
        return "".join([rows, *borrowed])

    def plot(self, ax: Any = None) -> Any:
        """Each measure over the layers, on matplotlib axes, which are returned."""
        ax, held_out = axes(ax, (6, 3.5)), self.scores["held_out"].notna().any()
        for measure, rows in self.scores.groupby("measure", sort=False):
            values = rows["held_out" if held_out else "score"]
            (line,) = ax.plot(rows["layer"], values, marker="o", label=measure)
            ax.fill_between(
                rows["layer"], rows["low"], rows["high"], fc=line.get_color(), alpha=0.2
            )
        ax.set(xlabel="Layer of the first model", ylabel="Held-out score" if held_out else "Score")
        ax.locator_params("x", integer=True, min_n_ticks=1)
        ax.legend()
        return ax

    def _repr_html_(self) -> str:
        filled = self.scores.replace("", None).dropna(axis="columns", how="all")
        table = filled.to_html(index=False, float_format="{:.4f}".format, na_rep="")
        return f"<p>{escape(self.summary)}</p>{table}"


def compare_models(
    a: Model,
    b: Model,
    text: str | Path | Sequence[str] | Mapping[str, Sequence[str]],
    *,
    tokenizer: str | Path | Sequence[str | Path] | None = None,
    layers: Sequence[int | str] | None = None,
    keep: int | float = 0.99,
    max_length: int = 512,
    batch_size: int = 16,
    plain: bool = False,
    keep_outliers: bool = False,
) -> ModelComparison:
    """`text` is a path, a list of documents, or lists by domain.

    Each layer of `a` meets the layer of `b` at the same relative depth. `plain` gives scores and
    chance alone: no held-out values, domains or matrix. One `tokenizer` serves whichever model
    has none in its folder; two replace the models' own.
    """
    keep = checked_keep(keep)
    if isinstance(text, str | Path):
        text = read_texts(Path(text), Columns(), 1000)
    texts = text if isinstance(text, Mapping) else {"": text}
    sources = _sources(a, b, tokenizer)
    readers = Reader(sources[0], max_length), Reader(sources[1], max_length)
    # Moments by document and by word, and those of the domain that is being read.
    moments_per_pair = 1 / BLOCKS if plain else 3 if len(texts) > 1 else 2
    pairs = [
        Pair({"layer": i, "layer_b": j}, ("a", i), ("b", j), MEASURES, by_word=not plain)
        for i, j in _layer_pairs(readers, layers, moments_per_pair)
    ]
    unit, aligned = _align(readers, texts)
    total = sum(len(document.words) for documents in aligned.values() for document in documents)
    if plain:
        aligned = {"": [document for documents in aligned.values() for document in documents]}

    whole, directions = Scorer(pairs), Directions(keep)
    outliers, sample = _Outliers(keep_outliers), _Sample(total)
    domain_rows, types, number = [], set[str](), 0
    with tqdm(total=total, desc="Reading", unit=" rows", mininterval=1) as bar:
        for domain, documents in aligned.items():
            here, seen = Scorer(pairs) if len(aligned) > 1 else whole, set[str]()
            for chunk in _chunks(documents):
                x, y, kept = _read(readers, chunk, batch_size, outliers)
                words = np.array([word for d in chunk for word in d.words], object)[kept]
                groups = np.repeat(np.arange(len(chunk)) + number, [len(d.words) for d in chunk])
                here.add({"a": x, "b": y}, {ALL: Subset(None if plain else groups[kept])})
                whole.add({"a": x, "b": y}, {BY_WORD: Subset(words)})
                if not plain:
                    sample.add(x, y)
                seen.update(words)
                number += len(chunk)
                bar.update(len(kept))
            types |= seen
            if here is not whole:
                for pair in pairs:
                    found = _rows(here, pair, directions, len(seen), DOMAIN_MEASURES)
                    domain_rows += [{"domain": domain, **row} for row in found]
                whole.merge(here)
    table: list[dict[str, Any]] = []
    for pair in tqdm(pairs, desc="Scoring", unit=" layers"):
        table += _rows(whole, pair, directions, len(types), MEASURES)
        whole.forget(pair)
    if all(np.isnan(row["score"]) for row in table):
        raise InputError(table[-1]["note"])
    frames = pd.DataFrame(table), pd.DataFrame(domain_rows), sample.matrix(keep)
    names = tuple((source.name, source.tokenizer_name) for source in sources)
    return ModelComparison(*frames, unit, total - outliers.count, outliers.count, names)


def _sources(a: Model, b: Model, tokenizer: Any) -> tuple[Source, Source]:
    named = [tokenizer] if isinstance(tokenizer, str | Path) else list(tokenizer or [None])
    if len(named) > 2 or not all(isinstance(name, str | Path | None) for name in named):
        raise InputError("give one tokenizer, or one for each model, by name or folder")
    replace = len(named) == 2
    return Source.of(a, named[0], replace), Source.of(b, named[-1], replace)


def _layer_pairs(
    readers: tuple[Reader, Reader], layers: Sequence[int | str] | None, moments_per_pair: float
) -> list[tuple[int, int]]:
    first, second = (reader.widths for reader in readers)
    known = {str(layer): layer % len(first) for layer in range(-len(first), len(first))}
    if unknown := [layer for layer in layers or () if str(layer).strip() not in known]:
        listed = ", ".join(map(str, range(len(first))))
        raise InputError(f"there is no layer '{unknown[0]}'; the first model's layers are {listed}")
    chosen = sorted({known[str(n).strip()] for n in layers} if layers else range(len(first)))
    pairs = [(i, int(i * (len(second) - 1) / max(1, len(first) - 1) + 0.5)) for i in chosen]
    needed = moments_per_pair * sum(moments_bytes(first[i] + second[j]) for i, j in pairs)
    require_memory(needed, f"{len(pairs)} layers", "choose fewer with --layers, or use --plain")
    return pairs


def _align(
    readers: tuple[Reader, Reader], texts: Mapping[str, Sequence[str]]
) -> tuple[str, dict[str, list[Aligned]]]:
    named = [(name, text) for name, listed in texts.items() for text in listed if text.strip()]
    if not named:
        raise InputError("the text has no documents; give some")
    first, second = (reader.encode([text for _, text in named]) for reader in readers)
    readers[0].check_known(first)
    readers[1].check_known(second)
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
    """Finds the tokens that are huge in some layer, by the scale of all rows read so far."""

    def __init__(self, keep: bool) -> None:
        self.keep, self.count = keep, 0
        self._norms: dict[tuple[int, int], NormCounts] = defaultdict(NormCounts)

    def among(self, states: list[torch.Tensor], side: int) -> torch.Tensor:
        """A column with 1 for each such token."""
        huge = np.zeros((len(states[0]), 1), np.float32)
        if not self.keep:
            for layer, state in enumerate(states):
                norms = self._norms[side, layer]
                huge[norms.are_huge(norms.add(state))] = 1
        return torch.from_numpy(huge).to(states[0].device)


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
        try:
            return layer_matrix(xs, ys, keep=keep, keep_outliers=True).to_frame()
        except TooFewRowsError:  # the notes in the table say so, and CKA has its scores
            return pd.DataFrame()


def _rows(
    scorer: Scorer, pair: Pair, directions: Directions, types: int, measures: Sequence[str]
) -> Iterator[dict[str, Any]]:
    """A row for each measure, with the value held out by word type beside that by document."""
    counts = dict.fromkeys((ALL, BY_WORD), Types(types, types))
    found = {
        (r["subset"], r["measure"]): r for r in scorer.score(pair, directions, counts, measures)
    }
    for measure in measures:
        shown = {column: found[ALL, measure][column] for column in SCORE_COLUMNS}
        by_word = found.get((BY_WORD, measure), {}).get("held_out", np.nan)
        yield {**pair.labels, **shown, "held_out_words": by_word}
