"""A model's stored layers, and the rows of them that are scored."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from domainlens.analysis.measuring.activations import layer_file, read_index
from domainlens.corpora.encoded.tokens import Integers
from domainlens.files import read_json

SUMMARY, TOKENS, SAMPLE = "states.json", "tokens.parquet", "sample"
READ_TOKENS = 8192


@dataclass(frozen=True)
class Members:
    """The tokens whose mean is each row, end to end."""

    tokens: Integers
    lengths: Integers

    def only(self, rows: NDArray[np.bool_]) -> "Members":
        return Members(self.tokens[np.repeat(rows, self.lengths)], self.lengths[rows])

    @cached_property
    def bounds(self) -> Integers:
        bounds: Integers = np.r_[0, np.cumsum(self.lengths)]
        return bounds

    def means(self, values: Any) -> Any:
        """Of one value for each of the text's tokens, without those that are NaN."""
        owners = np.repeat(np.arange(len(self.lengths)), self.lengths)
        return pd.Series(values[self.tokens], dtype=float).groupby(owners).mean().to_numpy()


@dataclass(frozen=True)
class StoredRows:
    """Slices as an array does. The file is mapped for each slice, so it never counts as memory."""

    file: Path
    members: Members
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.members.lengths), self.width

    def __getitem__(self, part: slice) -> NDArray[np.float32]:
        start, stop, _ = part.indices(self.shape[0])
        bounds = self.members.bounds[start : stop + 1]
        if bounds[-1] - bounds[0] > max(READ_TOKENS, stop - start) and stop - start > 1:
            middle = (start + stop) // 2
            return np.concatenate([self[start:middle], self[middle:stop]])
        tokens = self.members.tokens[bounds[0] : bounds[-1]]
        rows: NDArray[np.float32] = np.asarray(np.load(self.file, mmap_mode="r")[tokens])
        if len(rows) > stop - start:
            rows = np.add.reduceat(rows, bounds[:-1] - bounds[0])
            rows /= np.diff(bounds)[:, None]
        return rows


class States:
    def __init__(self, folder: Path) -> None:
        summary = read_json(folder / SUMMARY)
        self.folder, self.widths = folder, summary["widths"]
        # Equal digests mean equal layers, bit for bit.
        self.digests = {int(layer): digest for layer, digest in summary["digests"].items()}

    def per_token(self, column: str) -> Any:
        """`huge`, `loss`, `divergence` or `document`."""
        table = read_index(self.folder) if column == "document" else None
        return (pd.read_parquet(self.folder / TOKENS) if table is None else table)[
            column
        ].to_numpy()

    def rows(self, layer: int, members: Members, sample: Any = None) -> StoredRows:
        """A layer that was stored for the `sample` of tokens alone needs that sample."""
        if layer in self.digests:
            return StoredRows(layer_file(self.folder, layer), members, self.widths[layer])
        among = Members(np.cumsum(sample)[members.tokens] - 1, members.lengths)
        return StoredRows(layer_file(self.folder / SAMPLE, layer), among, self.widths[layer])
