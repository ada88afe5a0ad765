"""Sequences packed end to end, so that only attention ever sees padding, and little of it."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from domainlens.corpora.encoded.tokens import Integers

# oneDNN compiles a kernel for each new shape, so row counts are rounded up to a few sizes.
SIZES_PER_DOUBLING = 32
# What one more attention call costs, and the most that fits a cache, in scores per head.
CALL_SCORES, CACHE_SCORES = 6_000, 70_000


@dataclass(frozen=True)
class Bucket:
    """Consecutive sequences that share one attention call."""

    sequences: int
    length: int
    slots: Tensor | None = None  # each row's place in the padded grid, if there is padding
    padding: Tensor | None = None  # (sequences, 1, 1, length), true at padded keys

    @property
    def rows(self) -> int:
        return self.sequences * self.length if self.slots is None else len(self.slots)


@dataclass(frozen=True)
class Batch:
    ids: Tensor  # filler rows may follow the real ones
    positions: Tensor
    rows: int
    lengths: Integers  # of the sequences, descending
    buckets: list[Bucket]
    bounds: Tensor  # where each sequence starts, and the end
    longest: int
    selected: Tensor  # the rows whose token is predicted, then filler
    targets: Tensor


def ranges(starts: Integers, lengths: Integers) -> Integers:
    """The ranges from each start, end to end."""
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


def pack(ids: Integers, lengths: Integers, labels: Integers, device: torch.device) -> Batch:
    """`lengths` descend. A label is the token to predict, or -1."""

    def send(values: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(values)
        if device.type == "cuda":
            return tensor.pin_memory().to(device, non_blocking=True)
        return tensor.to(device)

    buckets = []
    for group in _group(lengths, device.type == "cpu"):
        longest = int(group[0])
        if longest == group[-1]:
            buckets.append(Bucket(len(group), longest))
        else:
            slots = ranges(np.arange(len(group)) * longest, group)
            padding = (np.arange(longest) >= group[:, None])[:, None, None]
            buckets.append(Bucket(len(group), longest, send(slots), send(padding)))
    selected = np.flatnonzero(labels >= 0)
    return Batch(
        ids=send(_filled(ids)),
        positions=send(_filled(ranges(np.zeros_like(lengths), lengths))),
        rows=len(ids),
        lengths=lengths,
        buckets=buckets,
        bounds=send(np.r_[0, np.cumsum(lengths)].astype(np.int32)),
        longest=int(lengths[0]),
        selected=send(_filled(selected)),
        targets=send(labels[selected]),
    )


def _filled(values: Integers) -> Integers:
    step = max(16, 2 ** len(values).bit_length() // (2 * SIZES_PER_DOUBLING))
    filled = np.zeros(max(step, -(-len(values) // step) * step), np.int64)
    filled[: len(values)] = values
    return filled


def _group(lengths: Integers, cpu: bool) -> list[Integers]:
    """Start a new bucket where padding would waste more than another call costs."""
    allowed, fits = (CALL_SCORES, CACHE_SCORES) if cpu else (1000 * CALL_SCORES, np.inf)
    starts, wasted, sizes = [0], 0, lengths.tolist()
    for place, length in enumerate(sizes[1:], 1):
        longest = sizes[starts[-1]]
        wasted += longest**2 - length**2
        if wasted > allowed or (place - starts[-1] + 1) * longest**2 > fits:
            starts.append(place)
            wasted = 0
    return np.split(lengths, starts[1:])
