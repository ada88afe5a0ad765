"""Stored layers as rows of a table of scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from domainlens.analysis.measuring.measures import MEASURES, Directions
from domainlens.analysis.measuring.replicates import BLOCK_COLUMNS
from domainlens.analysis.measuring.rows import empty_row, score_row
from domainlens.analysis.measuring.sample import RowSample
from domainlens.analysis.stored.states import Members, States
from domainlens.errors import InputError
from domainlens.models.checkpoints.memory import require_memory
from domainlens.similarity.arrays import BLOCKS
from domainlens.similarity.held_out import FOLD_BYTES
from domainlens.similarity.layer import HELD_BYTES, Layer, LayerPair, decomposition_bytes
from domainlens.similarity.selection import Selection

IDENTICAL = "identical"

Row = dict[str, Any]


class StoredLayer:
    """Decomposed once for all its pairs. One that cannot be scored has the reason instead."""

    def __init__(self, states: States, layer: int, members: Members) -> None:
        self.array, self.digest = states.rows(layer, members), states.digests[layer]
        self.selection = Selection.of(self.array)
        self.layer: Layer | None = None
        try:
            self.layer = Layer(self.array, self.selection, f"layer {layer}", hold=True)
        except InputError as error:
            self.fault = str(error)


def working_bytes(rows: int, width: int, layers: int, grouped: bool = True) -> float:
    """For scoring among this many layers, a pair at a time."""
    held = 4 * rows * width
    each = decomposition_bytes(width) * 2 / 3 + held * (held <= HELD_BYTES)
    return layers * each + (12 * BLOCKS * grouped + FOLD_BYTES) * width**2


def require_scoring_memory(rows: int, width: int, layers: int, grouped: bool) -> None:
    needed = working_bytes(rows, width, layers, grouped)
    require_memory(needed, f"layers that are {width:,} wide", "free some, or use a larger machine")


def score_pair(
    x: StoredLayer,
    y: StoredLayer,
    measures: Sequence[str],
    directions: Directions,
    blocks: Any = None,
    spread: bool = True,
    held_out: Sequence[str] | None = None,
) -> dict[str, Row]:
    """A row for each measure. `blocks` gives each row's block, for held-out scores: those of the
    measures in `held_out`, or of all. Without `spread` they come without intervals."""
    if not x.layer or not y.layer:
        fault = y.fault if x.layer else x.fault
        return {measure: empty_row(measure, x.selection.rows, fault) for measure in measures}
    identical = x.digest == y.digest
    pair = LayerPair(x.layer, y.layer, None if identical else blocks, spread)
    rows = {}
    for measure in measures:
        gathered = _sample(x, y, blocks) if MEASURES[measure].needs == "rows" else pair
        wanted = blocks is not None and (held_out is None or measure in held_out)
        rows[measure] = row = score_row(gathered, measure, directions, wanted and not identical)
        if identical and not np.isnan(row["score"]):
            exact = ["score", *(["held_out", "low", "high", *BLOCK_COLUMNS] if wanted else [])]
            row |= dict.fromkeys(exact, 1.0) | {"note": IDENTICAL}
    return rows


def _sample(x: StoredLayer, y: StoredLayer, blocks: Any) -> RowSample:
    sample = RowSample()
    for part in x.selection.parts(4096):
        sample.update(x.array[part], y.array[part], groups=None if blocks is None else blocks[part])
    return sample


def with_floor(row: Row, floor: Row) -> Row:
    """`floor` is the same score with one side's weights drawn at random."""
    return row | {"floor": floor["score"], "floor_held_out": floor["held_out"]}
