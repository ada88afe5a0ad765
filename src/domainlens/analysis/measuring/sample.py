"""A bounded, even sample of rows, for measures that moments do not serve."""

from typing import Any, Self

import numpy as np

from domainlens.similarity.arrays import to_numpy

SAMPLE_ROWS = 4096


class RowSample:
    """Samples that are given the same batches keep the same rows, so their scores are paired."""

    def __init__(self) -> None:
        self._draw = np.random.default_rng(0)
        self._priorities = np.zeros(0)
        self.x: Any = None
        self.y: Any = None
        self.groups: Any = None

    @property
    def rows(self) -> int:
        return len(self._priorities)

    def update(self, x: Any, y: Any, *, groups: Any) -> Self:
        groups = None if groups is None else to_numpy(groups)
        return self._keep_first(self._draw.random(len(x)), to_numpy(x), to_numpy(y), groups)

    def _keep_first(self, priorities: Any, *parts: Any) -> Self:
        self._priorities = np.concatenate([self._priorities, priorities])
        kept = np.sort(np.argsort(self._priorities)[:SAMPLE_ROWS])
        self._priorities = self._priorities[kept]
        self.x, self.y, self.groups = (
            None if new is None else (new if old is None else np.concatenate([old, new]))[kept]
            for old, new in zip((self.x, self.y, self.groups), parts, strict=True)
        )
        return self
