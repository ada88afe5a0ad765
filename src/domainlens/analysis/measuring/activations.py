"""Stored activations: a folder with one .npy per layer and rows.parquet, the row index."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from domainlens.errors import InputError
from domainlens.similarity.arrays import to_numpy

if TYPE_CHECKING:
    import pandas as pd

INDEX = "rows.parquet"


def layer_file(folder: Path, layer: int) -> Path:
    return folder / f"layer_{layer}.npy"


def stored_layers(folder: Path) -> list[int]:
    return sorted(int(file.stem.removeprefix("layer_")) for file in folder.glob("layer_*.npy"))


def append_rows(folder: Path, layer: int, rows: Any, total: int) -> None:
    """Written, not mapped: a full disk then raises an error instead of a bus error."""
    folder.mkdir(parents=True, exist_ok=True)
    with layer_file(folder, layer).open("ab") as file:
        if not file.tell():
            header = np.lib.format.header_data_from_array_1_0(rows)
            header["shape"] = (total, rows.shape[1])
            np.lib.format.write_array_header_1_0(file, header)
        file.write(rows.data)


def store(
    folder: Path, index: "pd.DataFrame", batches: Iterable[list[Any]], layers: list[int], dtype: str
) -> None:
    for layer in layers:
        layer_file(folder, layer).unlink(missing_ok=True)
    for states in batches:
        for layer in layers:
            with np.errstate(over="ignore"):
                rows = to_numpy(states[layer]).astype(dtype)
            if not np.isfinite(rows).all():
                raise InputError(f"layer {layer} overflows {dtype}; set activations.dtype: float32")
            append_rows(folder, layer, rows, len(index))
    index.to_parquet(folder / INDEX, index=False)


def read_index(folder: Path) -> "pd.DataFrame":
    import pandas as pd

    return pd.read_parquet(folder / INDEX)
