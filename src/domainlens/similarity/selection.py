"""Which rows of an array count, and how they are labelled."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from domainlens.errors import InputError
from domainlens.similarity.arrays import per_row, to_numpy
from domainlens.similarity.huge_rows import find_huge
from domainlens.similarity.sums import chunk_rows


@dataclass(frozen=True)
class Selection:
    """It holds no activations, so one serves every layer, and memory maps stay on disk."""

    rows: int
    places: tuple[NDArray[np.intp], ...] | None  # of the rows in an array; None if all count
    groups: Any  # a label for each row that counts, or None
    subset: Any  # a truth value for each, or None

    @classmethod
    def of(
        cls,
        array: Any,
        mask: Any = None,
        groups: Any = None,
        subset: Any = None,
        first_sequence: int = 0,
    ) -> Self:
        """Without `groups`, the sequences of a 3-D array are the groups."""
        shape = tuple(array.shape[:-1])
        if len(shape) == 2 and mask is None:
            raise InputError(
                f"the shape {tuple(array.shape)} is (batch, tokens, width); give the attention "
                "mask as mask=, or as --mask to the command, so that padding does not count"
            )
        if len(shape) == 2 and groups is None:
            groups = first_sequence + np.arange(shape[0])
        groups = None if groups is None else _for_each_place(groups, shape, "groups")
        subset = None if subset is None else _for_each_place(subset, shape, "subset")
        if subset is not None and subset.dtype != bool and subset.size:
            raise InputError(f"subset holds {subset.dtype} values; give a boolean mask")
        if mask is None:
            return cls(shape[0], None, groups, subset)
        places = np.nonzero(_checked_mask(mask, shape))
        return cls(len(places[0]), places, _at(groups, places), _at(subset, places))

    def take(self, array: Any, part: slice = slice(None)) -> Any:
        if self.places is None:
            return array[part]
        return array[tuple(axis[part] for axis in self.places)]

    def labels(self, part: slice) -> dict[str, Any]:
        """As `Moments.update` takes them."""
        return {"groups": _at(self.groups, part), "subset": _at(self.subset, part)}

    def parts(self, step: int) -> Iterator[slice]:
        return (slice(start, start + step) for start in range(0, self.rows, step))

    def chunks(self, array: Any) -> Iterator[Any]:
        return (self.take(array, part) for part in self.parts(chunk_rows(array.shape[-1])))

    def without_huge(self, layers: Iterable[Any]) -> "Selection":
        """Without the rows that are huge in any of these layers."""
        return self._only(~np.any([find_huge(self.chunks(layer)) for layer in layers], axis=0))

    def within_subset(self) -> "Selection":
        return self if self.subset is None else self._only(self.subset.astype(bool))

    def _only(self, kept: Any) -> "Selection":
        if kept.all():
            return self
        places = tuple(axis[kept] for axis in self.places or (np.arange(self.rows),))
        return Selection(len(places[0]), places, _at(self.groups, kept), _at(self.subset, kept))


def _at(labels: Any, places: Any) -> Any:
    return None if labels is None else labels[places]


def _for_each_place(values: Any, shape: tuple[int, ...], name: str) -> NDArray[Any]:
    if len(shape) == 1:
        return per_row(values, shape[0], name)
    array = to_numpy(values)
    if array.shape not in (shape, shape[:1]):
        raise InputError(
            f"{name} has the shape {array.shape}; give one value for each of {shape[0]} "
            f"sequences, or the shape {shape}"
        )
    return np.broadcast_to(array if array.ndim == 2 else array[:, None], shape)


def _checked_mask(mask: Any, shape: tuple[int, ...]) -> Any:
    mask = to_numpy(mask)
    if mask.shape != shape:
        raise InputError(f"mask has the shape {mask.shape}; give one of the shape {shape}")
    if not np.isin(mask, (0, 1)).all():
        raise InputError("mask holds other values than 0 and 1; give 1 for each row that counts")
    return mask
