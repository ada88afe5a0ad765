"""Scores for many pairs of layers, streamed from the models with no activations stored."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from tqdm import tqdm

from domainlens.similarity import Moments
from domainlens.similarity.arrays import BLOCKS
from domainlens.similarity.sums import PENDING_ROWS
from domainlens.studies.rows import empty_row, score_row

# Pairs beyond this much memory wait for another pass over the text.
PASS_BYTES = 3 << 30


@dataclass(frozen=True)
class Pair:
    labels: dict[str, Any]
    a: tuple[Path, int]  # a checkpoint and its layer
    b: tuple[Path, int]
    measures: Sequence[str]
    by_word: bool = False  # score the word subsets too


@dataclass(frozen=True)
class Rows:
    """What each row is. All rows are held out by document, subsets by word type."""

    index: pd.DataFrame
    subsets: dict[str, NDArray[np.bool_]] = field(default_factory=dict)

    @cached_property
    def types(self) -> dict[str, pd.Series]:
        names = self.index[["word", "token"]]
        return {"all": names.nunique()} | {n: names[m].nunique() for n, m in self.subsets.items()}


def moments_bytes(width: int) -> int:
    """For one grouped `Moments` whose two sides are `width` wide together."""
    return BLOCKS * width * (8 * width + 4 * PENDING_ROWS)


def score_pairs(
    pairs: list[Pair],
    read: Callable[[Path], Iterator[list[Any]]],
    rows: Rows,
    keep: int | float,
    width: int,
    title: str,
) -> list[dict[str, Any]]:
    """`read` yields a checkpoint's layers batch by batch, in the order of `rows`."""
    table: list[dict[str, Any]] = []
    with tqdm(total=len(pairs), desc=title, unit=" pairs", mininterval=1) as bar:
        for group in _passes(pairs, len(rows.subsets), width):
            gathered = _gather(group, read, rows)
            for pair in group:
                table += _score(pair, gathered.pop(0), rows, keep)
                bar.update()
    return table


def _passes(pairs: list[Pair], subsets: int, width: int) -> Iterator[list[Pair]]:
    group: list[Pair] = []
    used = 0
    for pair in pairs:
        needed = moments_bytes(2 * width) * (1 + subsets * pair.by_word)
        if group and used + needed > PASS_BYTES:
            yield group
            group, used = [], 0
        group.append(pair)
        used += needed
    yield group


def _gather(
    pairs: list[Pair], read: Callable[[Path], Iterator[list[Any]]], rows: Rows
) -> list[dict[str, Moments]]:
    checkpoints = list(dict.fromkeys(side[0] for pair in pairs for side in (pair.a, pair.b)))
    gathered = [
        {name: Moments() for name in ["all", *(rows.subsets if pair.by_word else ())]}
        for pair in pairs
    ]
    documents = rows.index["document"].to_numpy()
    words = pd.factorize(rows.index["word"], sort=True)[0]
    start = 0
    for batch in zip(*map(read, checkpoints), strict=True):
        states = dict(zip(checkpoints, batch, strict=True))
        here = slice(start, start := start + len(batch[0][0]))
        for pair, moments in zip(pairs, gathered, strict=True):
            x, y = (states[checkpoint][layer] for checkpoint, layer in (pair.a, pair.b))
            moments["all"].update(x, y, groups=documents[here])
            for name in rows.subsets if pair.by_word else ():
                members = np.flatnonzero(rows.subsets[name][here])
                moments[name].update(x[members], y[members], groups=words[here][members])
    if start != len(documents):
        raise RuntimeError(f"the models gave {start} rows for an index of {len(documents)}")
    return gathered


def _score(
    pair: Pair, gathered: dict[str, Moments], rows: Rows, keep: int | float
) -> Iterator[dict[str, Any]]:
    directions = 0.0
    for subset, moments in gathered.items():
        types = rows.types[subset]
        # The first layer knows little more than the piece, so few types correlate perfectly.
        saturated = subset != "all" and pair.a[1] == 0 and types.min() <= directions
        scored = moments if subset == "all" else moments.within(gathered["all"])
        for measure in pair.measures:
            if saturated:
                note = f"{types.min()} types are too few for {directions:g} first-layer directions"
                row = empty_row(measure, moments.rows, note)
            else:
                row = score_row(scored, measure, keep)
            if (subset, measure) == ("all", "svcca"):
                directions = max(row["kept_a"], row["kept_b"])
            yield pair.labels | {"subset": subset} | row | {"types": types["word"]}


def save_rows(rows: list[dict[str, Any]], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(rows).to_parquet(path, index=False)
