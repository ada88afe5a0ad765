"""Any array that users have, checked and read a slice at a time."""

import sys
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from domainlens.errors import InputError

Array = NDArray[np.floating[Any]]
BLOCKS = 10
MAX_WIDTH = 16_384


def library(array: Any) -> Any:
    """torch for a tensor, else NumPy. A caller with tensors has imported torch already."""
    torch = sys.modules.get("torch")
    return torch if torch and isinstance(array, torch.Tensor) else np


def as_pair(x: Any, y: Any) -> tuple[Any, Any]:
    x, y = as_layer(x, "x"), as_layer(y, "y")
    check_same_rows(x, y, "x", "y")
    check_widths(x.shape[-1], y.shape[-1])
    return x, y


def check_widths(first: int, second: int) -> None:
    if max(first, second) > MAX_WIDTH:
        gigabytes = working_bytes(first + second, grouped=False) / 1e9
        raise InputError(
            f"widths {first} and {second} would need {gigabytes:,.0f} GB of memory; the "
            f"limit is {MAX_WIDTH} columns a side. Rows must be examples: transpose, or pool"
        )


def check_same_rows(x: Any, y: Any, name_x: str, name_y: str) -> None:
    if x.shape[:-1] != y.shape[:-1]:
        rows_x, rows_y = (" x ".join(map(str, side.shape[:-1])) for side in (x, y))
        raise InputError(
            f"{name_x} has {rows_x} rows and {name_y} has {rows_y}; both must describe the same "
            "rows"
        )


def working_bytes(width: int, grouped: bool) -> int:
    """For scoring two sides that are `width` wide together. Each block of groups adds its sums
    and, while it is held out, about as much again."""
    return 8 * width**2 * (4 + 2 * BLOCKS if grouped else 4)


def as_layer(array: Any, name: str) -> Any:
    """Real numbers as (rows, width) or (batch, tokens, width)."""
    if library(array) is np:
        if np.ma.is_masked(array):
            raise InputError(f"{name} has masked values; drop those rows or fill them")
        array = np.asarray(array)
        real = array.dtype.kind in "fiub"
    else:
        array = array.detach()
        real = not array.is_complex()
    if not real:
        raise InputError(f"{name} holds {array.dtype} values; give real numbers")
    if array.ndim not in (2, 3) or not array.shape[-1]:
        raise InputError(
            f"{name} has the shape {tuple(array.shape)}; reshape it to (rows, width), or to "
            "(batch, tokens, width) with a mask"
        )
    return array


def centred(rows: NDArray[Any], name: str) -> tuple[Array, Array]:
    """A float64 copy about its mean, and that mean."""
    if len(rows) < 2:
        raise InputError(f"{len(rows)} rows are too few to compare; give more")
    if not np.isfinite(rows).all():
        raise InputError(f"{name} holds a NaN or an infinity; drop those rows")
    if (rows == rows[0]).all():
        raise InputError(f"{name} is constant over the rows, so it has nothing to compare")
    mean = rows.mean(0, np.float64)
    return np.subtract(rows, mean, dtype=np.float64), mean


def precision(array: Any) -> float:
    """The relative spacing of the array's type."""
    xp = library(array)
    floating = array.dtype.kind == "f" if xp is np else array.is_floating_point()
    return float(xp.finfo(array.dtype if floating else xp.float64).eps)


def on_gpu(array: Any) -> bool:
    return bool(getattr(array, "is_cuda", False))


def to_numpy(array: Any) -> Any:
    xp = library(array)
    if xp is np:
        return np.asarray(array)
    array = array.detach().cpu()
    return (array.float() if array.is_floating_point() and array.itemsize < 4 else array).numpy()


def together(x: Any, y: Any) -> tuple[Any, Any]:
    """Both on the GPU if both are on one, else both in NumPy."""
    if on_gpu(x) and on_gpu(y):
        return x, y.to(x.device)
    return to_numpy(x), to_numpy(y)


def per_row(values: Any, rows: int, name: str) -> NDArray[Any]:
    array: NDArray[Any] = to_numpy(values)
    if array.shape != (rows,):
        raise InputError(
            f"{name} has the shape {array.shape}; give one value for each of {rows} rows"
        )
    return array


def blocks_of(groups: NDArray[Any]) -> NDArray[np.int64]:
    """Each group's block. It depends on the label alone, so batches and processes agree."""
    if groups.dtype.kind in "iub":
        keys = groups.astype(np.uint64)
    else:
        labels = groups.tolist()
        known = {label: _key(label) for label in set(labels)}
        keys = np.fromiter(map(known.__getitem__, labels), np.uint64, len(labels))
    # SplitMix64, so that labels in steps of ten still spread over the blocks.
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(factor)
    return ((keys ^ (keys >> np.uint64(31))) % np.uint64(BLOCKS)).astype(np.int64)


def _key(label: Any) -> int:
    if label is None or (isinstance(label, float) and label != label):
        raise InputError("groups has missing values; give every row a group")
    if isinstance(label, int | np.integer) or (isinstance(label, float) and label.is_integer()):
        return int(label) % 2**64
    return zlib.crc32(label if isinstance(label, bytes) else str(label).encode())
