"""The accumulator that every measure reads."""

import copy
from collections import defaultdict
from typing import Any, Self

import numpy as np

from domainlens.errors import InputError
from domainlens.similarity.arrays import as_pair, blocks_of, precision, together
from domainlens.similarity.huge_rows import NormCounts
from domainlens.similarity.joint import Joint
from domainlens.similarity.selection import Selection
from domainlens.similarity.sums import Gram, Sums, chunk_rows

OUTSIDE = -1  # the block of rows that are not in the subset


class Moments:
    """The row count, means and joint covariance of two activation matrices, gathered in batches.

    Memory grows with the width squared and not with the rows. Moments add up: `a + b` is what one
    pass over both would give.
    """

    def __init__(self) -> None:
        self._blocks: dict[int, Sums] = defaultdict(Sums)
        self._form: tuple[int, int, bool, bool] | None = None
        self._precision = (0.0, 0.0)
        self._norms = NormCounts(), NormCounts()
        self._sequences = 0
        self._whole: Moments | None = None
        self._joint: Joint | None = None

    @property
    def rows(self) -> int:
        """The rows that are scored: those in the subset, if there is one."""
        return sum(sums.rows for block, sums in self._blocks.items() if block != OUTSIDE)

    @property
    def huge_rows(self) -> tuple[int, int]:
        """How many of each side's rows have a norm far above the median. They are scored too."""
        return self._norms[0].huge, self._norms[1].huge

    def update(
        self, x: Any, y: Any, *, mask: Any = None, groups: Any = None, subset: Any = None
    ) -> Self:
        """Add rows. `mask`, `groups` and `subset` are those of the measures. Sequences are
        numbered on from one batch to the next."""
        x, y = as_pair(x, y)
        selection = Selection.of(x, mask, groups, subset, first_sequence=self._sequences)
        groups, subset = selection.groups, selection.subset
        blocks = None if groups is None else blocks_of(groups)
        if subset is not None:
            blocks = np.where(subset, 0 if blocks is None else blocks, OUTSIDE)
        form = (x.shape[-1], y.shape[-1], groups is not None, subset is not None)
        self._adopt(form, (precision(x), precision(y)))
        self._sequences += len(x) if x.ndim == 3 else 0
        for chunk in selection.parts(chunk_rows(x.shape[-1] + y.shape[-1])):
            rows_x, rows_y = together(selection.take(x, chunk), selection.take(y, chunk))
            self._norms[0].add(rows_x)
            self._norms[1].add(rows_y)
            if blocks is None:
                self._blocks[0].add(rows_x, rows_y)
                continue
            for block in np.unique(blocks[chunk]).tolist():
                members = np.flatnonzero(blocks[chunk] == block)
                self._blocks[block].add(rows_x[members], rows_y[members])
        return self

    def _adopt(self, form: tuple[int, int, bool, bool], spacing: tuple[float, float]) -> None:
        if self._form and form[:2] != self._form[:2]:
            raise InputError(f"widths changed from {self._form[:2]} to {form[:2]} between batches")
        if self._form and form != self._form:
            raise InputError("give groups and subset with every batch or with none")
        self._form, self._joint = form, None
        self._precision = (max(self._precision[0], spacing[0]), max(self._precision[1], spacing[1]))

    def merge(self, other: "Moments") -> Self:
        """Add the rows of `other` to these."""
        if other._form:
            self._adopt(other._form, other._precision)
        self._sequences += other._sequences
        for counts, more in zip(self._norms, other._norms, strict=True):
            counts.merge(more)
        for block, sums in list(other._blocks.items()):
            mine = [self._blocks[block].gram()] if block in self._blocks else []
            self._blocks[block] = Sums.of(Gram.centred_sum([*mine, sums.gram()]))
        return self

    def __add__(self, other: "Moments") -> "Moments":
        return Moments().merge(self).merge(other)

    def __radd__(self, zero: int) -> "Moments":
        return Moments().merge(self) if zero == 0 else NotImplemented

    def within(self, whole: "Moments") -> "Moments":
        """These rows as a subset of `whole`, whose directions SVCCA then reuses."""
        if self._form and whole._form and self._form[:2] != whole._form[:2]:
            raise InputError(f"widths {self._form[:2]} are no subset of widths {whole._form[:2]}")
        view = copy.copy(self)
        view._whole, view._joint = whole, None
        return view

    @property
    def joint(self) -> Joint:
        """The centred moments. Its decompositions are kept until more rows come."""
        if self._joint is None:
            if self.rows < 2 or not self._form:
                where = " in the subset" if OUTSIDE in self._blocks or self._whole else ""
                raise InputError(f"{self.rows} rows{where} are too few to compare; give more")
            grams = {block: sums.gram() for block, sums in sorted(self._blocks.items())}
            inside = {block: gram for block, gram in grams.items() if block != OUTSIDE}
            whole = self._whole.joint if self._whole else None
            if OUTSIDE in grams and not whole:
                whole = Joint.of(Gram.centred_sum(grams.values()), self._precision)
            blocks = inside if self._form[2] else None
            total = Gram.centred_sum(inside.values())
            self._joint = Joint.of(total, self._precision, blocks, whole)
        return self._joint
