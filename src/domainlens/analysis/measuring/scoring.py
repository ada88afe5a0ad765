"""The one scoring engine: many pairs of layers, streamed with no activations stored."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from tqdm import tqdm

from domainlens.analysis.measuring.measures import MEASURES, Directions
from domainlens.analysis.measuring.rows import empty_row, score_row
from domainlens.analysis.measuring.sample import RowSample
from domainlens.similarity import Moments
from domainlens.similarity.arrays import BLOCKS
from domainlens.similarity.sums import PENDING_ROWS

# Pairs beyond this much memory wait for another pass over the text.
PASS_BYTES = 3 << 30
ALL = "all"


@dataclass(frozen=True, eq=False)
class Pair:
    labels: dict[str, Any]
    a: tuple[Any, int]  # a checkpoint and its layer
    b: tuple[Any, int]
    measures: Sequence[str]
    by_word: bool = False  # score the word subsets too
    only_subset: str | None = None  # or this one of them alone

    def scores(self, subset: str) -> bool:
        return subset == ALL or (self.by_word and self.only_subset in (None, subset))


@dataclass(frozen=True)
class Subset:
    """Some of a batch's rows, and the groups by which they are held out."""

    groups: Any
    members: NDArray[np.int64] | None = None  # all rows, if not given


@dataclass(frozen=True)
class Types:
    words: int
    pieces: int


class Scorer:
    """Gathers what each pair's measures need, batch by batch, and then scores them."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        self.pairs = pairs
        self.moments: dict[Pair, dict[str, Moments]] = {p: defaultdict(Moments) for p in pairs}
        self._samples: dict[Pair, dict[str, RowSample]] = {p: defaultdict(RowSample) for p in pairs}

    def add(self, states: Mapping[Any, Sequence[Any]], subsets: Mapping[str, Subset]) -> None:
        """`states` holds each checkpoint's layers on the same rows."""
        for pair in self.pairs:
            sides = [states[checkpoint][layer] for checkpoint, layer in (pair.a, pair.b)]
            sampled = any(MEASURES[measure].needs == "rows" for measure in pair.measures)
            for name, subset in subsets.items():
                if pair.scores(name):
                    x, y = (s if subset.members is None else s[subset.members] for s in sides)
                    self.moments[pair][name].update(x, y, groups=subset.groups)
                    if sampled:
                        self._samples[pair][name].update(x, y, groups=subset.groups)

    def score(
        self,
        pair: Pair,
        directions: Directions,
        types: Mapping[str, Types],
    ) -> Iterator[dict[str, Any]]:
        """A row for each subset in `types` and each measure."""
        gathered, kept = self.moments[pair], dict[str, float]()
        for name in (name for name in types if name in gathered):
            # A subset is scored along the directions of all rows.
            moments = gathered[name] if name == ALL else gathered[name].within(gathered[ALL])
            fewest = min(types[name].words, types[name].pieces)
            for measure in pair.measures:
                needed = kept.get(measure if measure == "svcca_fixed" else "svcca", 0.0)
                # The first layer knows little more than the piece, so few types correlate fully.
                if name != ALL and pair.a[1] == 0 and fewest <= needed:
                    note = f"{fewest} types are too few for {needed:g} first-layer directions"
                    row = empty_row(measure, moments.rows, note)
                elif MEASURES[measure].needs == "rows":
                    row = score_row(self._samples[pair][name], measure, directions)
                else:
                    row = score_row(moments, measure, directions)
                if name == ALL:
                    kept[measure] = max(row["kept_a"], row["kept_b"])
                yield pair.labels | {"subset": name} | row | {"types": types[name].words}

    def forget(self, pair: Pair) -> None:
        del self.moments[pair], self._samples[pair]


@dataclass(frozen=True)
class Rows:
    """What each row of a text is. All rows are held out by document, subsets by word type."""

    index: pd.DataFrame
    subsets: dict[str, NDArray[np.bool_]] = field(default_factory=dict)

    @cached_property
    def types(self) -> dict[str, Types]:
        names = self.index[["word", "token"]]
        chosen = {ALL: names} | {name: names[mask] for name, mask in self.subsets.items()}
        return {name: Types(*rows.nunique()) for name, rows in chosen.items()}

    @cached_property
    def _words(self) -> Any:
        return pd.factorize(self.index["word"], sort=True)[0]

    def within(self, batch: slice) -> dict[str, Subset]:
        subsets = {ALL: Subset(self.index["document"].to_numpy()[batch])}
        for name, mask in self.subsets.items():
            members = np.flatnonzero(mask[batch])
            subsets[name] = Subset(self._words[batch][members], members)
        return subsets


def moments_bytes(width: int) -> int:
    """For one grouped `Moments` whose two sides are `width` wide together."""
    return BLOCKS * width * (8 * width + 4 * PENDING_ROWS)


def score_pairs(
    pairs: list[Pair],
    read: Callable[[Any], Iterator[list[Any]]],
    rows: Rows,
    directions: Directions,
    width: int,
    title: str,
) -> list[dict[str, Any]]:
    """`read` yields a checkpoint's layers batch by batch, in the order of `rows`."""
    table: list[dict[str, Any]] = []
    with tqdm(total=len(pairs), desc=title, unit=" pairs", mininterval=1) as bar:
        for group in _passes(pairs, len(rows.subsets), width):
            scorer = gather(group, read, rows)
            for pair in group:
                table += scorer.score(pair, directions, rows.types)
                scorer.forget(pair)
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


def gather(pairs: list[Pair], read: Callable[[Any], Iterator[list[Any]]], rows: Rows) -> Scorer:
    """One pass over the text, in which each checkpoint is read once."""
    checkpoints = list(dict.fromkeys(side[0] for pair in pairs for side in (pair.a, pair.b)))
    scorer, start = Scorer(pairs), 0
    for batch in zip(*map(read, checkpoints), strict=True):
        here = slice(start, start := start + len(batch[0][0]))
        scorer.add(dict(zip(checkpoints, batch, strict=True)), rows.within(here))
    if start != len(rows.index):
        raise RuntimeError(f"the models gave {start} rows for an index of {len(rows.index)}")
    return scorer
