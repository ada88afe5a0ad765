"""The five linear measures. Each takes two arrays, or one `Moments` in their place.

Arrays are (rows, width), or (batch, tokens, width) with a `mask` that is 1 for the rows that count.
`groups` labels rows that belong together, such as a document's or a word type's, and yields the
held-out score; without it, each sequence of a batch is a group. `subset` is a boolean mask of the
rows to score.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from domainlens.errors import InputError
from domainlens.similarity import held_out
from domainlens.similarity.arrays import as_pair, blocks_of, on_gpu, to_numpy
from domainlens.similarity.blocks import BlockScores
from domainlens.similarity.canonical import Canonical, nuclear_norm
from domainlens.similarity.chance import mean_correlation, procrustes_chance
from domainlens.similarity.float32 import TOLERANCE, float32_cross, float32_moments
from domainlens.similarity.folds import WIDE, Directions
from domainlens.similarity.hsic import hsic, own_hsic
from domainlens.similarity.huge_rows import find_huge
from domainlens.similarity.joint import Joint
from domainlens.similarity.layer import Layer, LayerPair, decomposition_bytes
from domainlens.similarity.moments import Moments
from domainlens.similarity.result import Result
from domainlens.similarity.selection import Selection
from domainlens.similarity.sums import chunk_rows
from domainlens.similarity.threads import in_parallel

SECOND_PASS_CONDITION = 1e4


def checked_keep(keep: Any) -> int | float:
    keep = keep.item() if isinstance(keep, np.generic) else keep
    if not ((type(keep) is int and keep >= 1) or (type(keep) is float and 0 < keep <= 1)):
        raise InputError(f"keep is {keep!r}; give a share in (0, 1] or a number of directions")
    return keep


@dataclass(frozen=True)
class _Input:
    x: Any
    y: Any
    mask: Any
    groups: Any
    subset: Any

    @property
    def unlabelled(self) -> bool:
        return self.mask is None and self.groups is None and self.subset is None

    @property
    def gathered(self) -> bool:
        return isinstance(self.x, Moments | LayerPair)

    @cached_property
    def plain_pair(self) -> tuple[Any, Any] | None:
        """Two matrices, if they are all that was given: only then may float32 do."""
        if self.y is None or self.gathered or not self.unlabelled:
            return None
        pair = as_pair(self.x, self.y)
        return pair if pair[0].ndim == 2 else None

    @cached_property
    def moments(self) -> Moments | LayerPair:
        if isinstance(self.x, Moments | LayerPair):
            if self.y is not None or not self.unlabelled:
                raise InputError("with Moments, give rows, mask, groups and subset to its update()")
            return self.x
        if self.y is None:
            raise InputError("give two arrays, or one Moments")
        return Moments().update(
            self.x, self.y, mask=self.mask, groups=self.groups, subset=self.subset
        )

    def as_layers(self, keep: int | float) -> "_Input":
        """Wide arrays with groups go faster, and in less memory, by way of their whitened rows."""
        if self.y is None or self.gathered or self.subset is not None:
            return self
        x, y = as_pair(self.x, self.y)
        selection = Selection.of(x, self.mask, self.groups)
        narrow = min(x.shape[-1], y.shape[-1]) < WIDE
        if selection.groups is None or narrow or on_gpu(x) or on_gpu(y):
            return self
        sides = in_parallel(
            lambda side: Layer(side[0], selection, side[1], keep),
            [(x, "x"), (y, "y")],
            decomposition_bytes(max(x.shape[-1], y.shape[-1])),
        )
        pair = LayerPair(next(sides), next(sides), blocks_of(selection.groups))
        return _Input(pair, None, None, None, None)

    @property
    def huge_rows(self) -> tuple[int, int]:
        if not self.plain_pair:
            return self.moments.huge_rows
        x, y = (int(find_huge(Selection.of(side).chunks(side)).sum()) for side in self.plain_pair)
        return x, y


def svcca(
    x: Any,
    y: Any = None,
    *,
    keep: int | float = 0.99,
    mask: Any = None,
    groups: Any = None,
    subset: Any = None,
) -> Result:
    """The mean canonical correlation between each side's leading principal directions.

    A float `keep` is a share of the variance and an int a number of directions. With a subset,
    the directions come from all rows and the correlations from the subset's.
    """
    keep = checked_keep(keep)
    given = _Input(x, y, mask, groups, subset).as_layers(keep)
    fast = float32_moments(*given.plain_pair) if given.plain_pair else None
    joint = fast.joint if fast and fast.holds_for_svcca(keep) else given.moments.joint
    return _canonical_result("svcca", given, Canonical.of(joint, keep))


def cca(
    x: Any, y: Any = None, *, mask: Any = None, groups: Any = None, subset: Any = None
) -> Result:
    """The mean canonical correlation over every direction that the sides span."""
    given = _Input(x, y, mask, groups, subset)
    return _canonical_result("cca", given, _whole_span(given))


def pwcca(
    x: Any, y: Any = None, *, mask: Any = None, groups: Any = None, subset: Any = None
) -> Result:
    """Canonical correlations, weighted by how much of `x` each variate accounts for."""
    given = _Input(x, y, mask, groups, subset)
    return _canonical_result("pwcca", given, _whole_span(given))


def cka(
    x: Any,
    y: Any = None,
    *,
    debiased: bool = True,
    mask: Any = None,
    groups: Any = None,
    subset: Any = None,
) -> Result:
    """Linear centred kernel alignment. The debiased form scores 0 by chance and can go below."""
    given = _Input(x, y, mask, groups, subset)
    fast = float32_moments(*given.plain_pair, whitening=False) if given.plain_pair else None
    joint = fast.joint if fast and fast.holds_for_cka() else given.moments.joint
    rows, norms = joint.rows, joint.norm_products
    trace_x, trace_y = np.trace(joint.x.scatter), np.trace(joint.y.scatter)
    own_x = own_hsic(joint.x.scatter, trace_x, norms[0, 0], rows, debiased)
    own_y = own_hsic(joint.y.scatter, trace_y, norms[1, 1], rows, debiased)
    norm = np.sqrt(own_x) * np.sqrt(own_y)
    score = hsic(joint.cross, trace_x * trace_y, norms[0, 1], rows, debiased) / norm
    chance = 0.0 if debiased else trace_x * trace_y / ((rows - 1) * norm)
    return _result("cka", given, score, joint, lambda: float(chance), held_out.cka_fit)


def procrustes(
    x: Any, y: Any = None, *, mask: Any = None, groups: Any = None, subset: Any = None
) -> Result:
    """The nuclear norm of X'Y, after centring each side and scaling it to unit norm."""
    given = _Input(x, y, mask, groups, subset)
    if (pair := given.plain_pair) and (fast := float32_cross(*pair)):
        cross, squares = fast
        score = min(1.0, nuclear_norm(cross) / float(np.sqrt(squares.prod())))
        widths = (pair[0].shape[1], pair[1].shape[1])
        later = partial(_procrustes_chance_again, *pair, score)
        return Result("procrustes", score, len(pair[0]), widths, given.huge_rows, None, later, None)
    joint = given.moments.joint
    norm = np.sqrt(np.trace(joint.x.scatter) * np.trace(joint.y.scatter))
    score = nuclear_norm(joint.cross) / norm

    def chance() -> float:
        return procrustes_chance(joint.rows, joint.x.principal[0], joint.y.principal[0])

    return _result("procrustes", given, score, joint, chance, held_out.procrustes_fit)


MEASURES: dict[str, Callable[..., Result]] = {
    measure.__name__: measure for measure in (svcca, cca, pwcca, cka, procrustes)
}


def _procrustes_chance_again(x: Any, y: Any, score: float) -> float:
    """Chance needs each side's spectrum, which the score did without."""
    again = procrustes(Moments().update(x, y))
    if abs(again.score - score) > 2 * TOLERANCE:
        raise InputError("the arrays changed after they were scored; read `chance` before that")
    return again.chance


def _whole_span(given: _Input) -> Canonical:
    """Moments square the condition number. Where that costs digits and the rows are at hand,
    a second pass over the roughly whitened rows wins them back."""
    first = Canonical.of(given.moments.joint, None)
    if given.gathered or first.condition < SECOND_PASS_CONDITION:
        return first
    (x, y), moments = as_pair(given.x, given.y), Moments()
    selection = Selection.of(x, given.mask, given.groups, given.subset)
    mean_x, mean_y = first.joint.x.mean, first.joint.y.mean
    for part in selection.parts(chunk_rows(x.shape[-1] + y.shape[-1])):
        rows_x, rows_y = (to_numpy(selection.take(side, part)) for side in (x, y))
        whitened = (rows_x - mean_x) @ first.x, (rows_y - mean_y) @ first.y
        moments.update(*whitened, **selection.labels(part))
    second = Canonical.of(moments.joint, None)
    second.loadings = first.loadings @ second.x
    return second


def _canonical_result(measure: str, given: _Input, canonical: Canonical) -> Result:
    weighted = measure == "pwcca"
    return _result(
        measure,
        given,
        canonical.weighted if weighted else canonical.correlations.mean(),
        canonical.joint,
        partial(mean_correlation, canonical.joint.rows, canonical.kept),
        held_out.canonical_fit(canonical, weighted),
        canonical,
    )


def _result(
    measure: str,
    given: _Input,
    score: Any,
    joint: Joint,
    chance: Callable[[], float],
    fit: held_out.Fit,
    canonical: Canonical | None = None,
) -> Result:
    directions = (canonical.x, canonical.y) if canonical else None
    blocks = partial(_block_scores, joint, fit, directions, symmetric=measure == "cka")
    return Result(
        measure,
        float(np.clip(score, -1, 1)),
        joint.rows,
        canonical.kept if canonical else joint.cross.shape[:2],
        given.huge_rows,
        canonical.correlations.copy() if canonical else None,
        chance,
        blocks if joint.blocks else None,
    )


def _block_scores(
    joint: Joint, fit: held_out.Fit, directions: Directions | None, symmetric: bool
) -> BlockScores:
    assert joint.blocks
    return held_out.block_scores(joint.blocks(directions), fit, symmetric, joint.spread)
