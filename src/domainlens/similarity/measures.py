"""The five measures. Each takes two (rows, dims) arrays, or one `Moments` in their place.

`groups` labels rows that belong together, such as a document's or a word type's, and yields the
held-out score. `subset` is a boolean mask of the rows to score.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from domainlens.errors import InputError
from domainlens.similarity import held_out
from domainlens.similarity.arrays import Array, as_pair, to_numpy
from domainlens.similarity.canonical import Canonical, nuclear_norm
from domainlens.similarity.chance import mean_correlation, procrustes_chance
from domainlens.similarity.float32 import TOLERANCE, rough_cross, rough_moments
from domainlens.similarity.joint import Joint
from domainlens.similarity.moments import Moments
from domainlens.similarity.result import Result
from domainlens.similarity.sums import NORM_X, NORM_Y, ONE, chunk_rows

SECOND_PASS_CONDITION = 1e4


def checked_keep(keep: Any) -> int | float:
    keep = keep.item() if isinstance(keep, np.generic) else keep
    if not ((type(keep) is int and keep >= 1) or (type(keep) is float and 0 < keep <= 1)):
        raise InputError(f"keep is {keep!r}; give a share in (0, 1] or a number of directions")
    return keep


def svcca(
    x: Any, y: Any = None, *, keep: int | float = 0.99, groups: Any = None, subset: Any = None
) -> Result:
    """The mean canonical correlation between each side's leading principal directions.

    A float `keep` is a share of the variance and an int a number of directions. With a subset,
    the directions come from all rows and the correlations from the subset's.
    """
    keep = checked_keep(keep)
    rough = rough_moments(*pair) if (pair := _plain_pair(x, y, groups, subset)) else None
    joint = rough.joint if rough and rough.holds_for_svcca(keep) else _joint(x, y, groups, subset)
    return _canonical_result("svcca", Canonical.of(joint, keep))


def cca(x: Any, y: Any = None, *, groups: Any = None, subset: Any = None) -> Result:
    """The mean canonical correlation over every direction that the sides span."""
    return _canonical_result("cca", _whole_span(x, y, groups, subset))


def pwcca(x: Any, y: Any = None, *, groups: Any = None, subset: Any = None) -> Result:
    """Canonical correlations, weighted by how much of `x` each variate accounts for."""
    return _canonical_result("pwcca", _whole_span(x, y, groups, subset))


def cka(
    x: Any, y: Any = None, *, debiased: bool = True, groups: Any = None, subset: Any = None
) -> Result:
    """Linear centred kernel alignment. The debiased form scores 0 by chance and can go below."""
    pair = _plain_pair(x, y, groups, subset)
    rough = rough_moments(*pair, whitening=False) if pair else None
    joint = rough.joint if rough and rough.holds_for_cka() else _joint(x, y, groups, subset)
    rows, matrix = joint.rows, joint.gram.matrix
    if debiased and rows < 4:
        raise InputError(f"{rows} rows are too few for debiased CKA; give at least 4")

    def dependence(part: Array, a: int, b: int) -> float:
        value = np.einsum("ij,ij->", part, part)
        if debiased:
            value += matrix[a, ONE] * matrix[b, ONE] / ((rows - 1) * (rows - 2))
            value -= matrix[a, b] * rows / (rows - 2)
        return float(value)

    own_x = dependence(joint.x.scatter, NORM_X, NORM_X)
    own_y = dependence(joint.y.scatter, NORM_Y, NORM_Y)
    if min(own_x / matrix[NORM_X, NORM_X], own_y / matrix[NORM_Y, NORM_Y]) < 1e-10:
        raise InputError("one side has no structure beyond single rows; use debiased=False")
    norm = np.sqrt(own_x) * np.sqrt(own_y)
    score = dependence(joint.cross, NORM_X, NORM_Y) / norm
    chance = 0.0 if debiased else matrix[NORM_X, ONE] * matrix[NORM_Y, ONE] / ((rows - 1) * norm)
    return _result("cka", score, joint, lambda: float(chance), held_out.cka_fit)


def procrustes(x: Any, y: Any = None, *, groups: Any = None, subset: Any = None) -> Result:
    """The nuclear norm of X'Y, after centring each side and scaling it to unit norm."""
    if (pair := _plain_pair(x, y, groups, subset)) and (rough := rough_cross(*pair)):
        score = min(1.0, nuclear_norm(rough[0]) / float(np.sqrt(rough[1].prod())))
        widths = (pair[0].shape[1], pair[1].shape[1])
        later = partial(_procrustes_chance_again, *pair, score)
        return Result("procrustes", score, len(pair[0]), widths, None, later, None)
    joint = _joint(x, y, groups, subset)
    norm = np.sqrt(np.trace(joint.x.scatter) * np.trace(joint.y.scatter))
    score = nuclear_norm(joint.cross) / norm

    def chance() -> float:
        return procrustes_chance(joint.rows, joint.x.principal[0], joint.y.principal[0])

    return _result("procrustes", score, joint, chance, held_out.procrustes_fit)


MEASURES: dict[str, Callable[..., Result]] = {
    measure.__name__: measure for measure in (svcca, cca, pwcca, cka, procrustes)
}


def _procrustes_chance_again(x: Any, y: Any, score: float) -> float:
    """Chance needs each side's spectrum, which the score did without."""
    again = procrustes(Moments().update(x, y))
    if abs(again.score - score) > 2 * TOLERANCE:
        raise InputError("the arrays changed after they were scored; read `chance` before that")
    return again.chance


def _plain_pair(x: Any, y: Any, groups: Any, subset: Any) -> tuple[Any, Any] | None:
    """The two arrays, if they are all that was given: only then may float32 do."""
    plain = y is not None and groups is None and subset is None and not isinstance(x, Moments)
    return as_pair(x, y) if plain else None


def _joint(x: Any, y: Any, groups: Any, subset: Any) -> Joint:
    if isinstance(x, Moments):
        if y is not None or groups is not None or subset is not None:
            raise InputError("with Moments, give rows, groups and subset to its update()")
        return x.joint
    if y is None:
        raise InputError("give two arrays, or one Moments")
    return Moments().update(x, y, groups=groups, subset=subset).joint


def _whole_span(x: Any, y: Any, groups: Any, subset: Any) -> Canonical:
    """Moments square the condition number. Where that costs digits and the rows are at hand,
    a second pass over the roughly whitened rows wins them back."""
    first = Canonical.of(_joint(x, y, groups, subset), None)
    if isinstance(x, Moments) or first.condition < SECOND_PASS_CONDITION:
        return first
    (x, y), moments = as_pair(x, y), Moments()
    mean_x, mean_y = np.split(first.joint.gram.origin, [x.shape[1]])
    labels = [None if values is None else to_numpy(values) for values in (groups, subset)]
    for start in range(0, len(x), step := chunk_rows(x.shape[1] + y.shape[1])):
        rows = slice(start, start + step)
        groups, subset = (None if values is None else values[rows] for values in labels)
        whitened = (to_numpy(x[rows]) - mean_x) @ first.x, (to_numpy(y[rows]) - mean_y) @ first.y
        moments.update(*whitened, groups=groups, subset=subset)
    second = Canonical.of(moments.joint, None)
    second.loadings = first.loadings @ second.x
    return second


def _canonical_result(measure: str, canonical: Canonical) -> Result:
    weighted = measure == "pwcca"
    return _result(
        measure,
        canonical.weighted if weighted else canonical.correlations.mean(),
        canonical.joint,
        partial(mean_correlation, canonical.joint.rows, canonical.kept),
        held_out.canonical_fit(canonical, weighted),
        canonical,
    )


def _result(
    measure: str,
    score: Any,
    joint: Joint,
    chance: Callable[[], float],
    fit: held_out.Fit,
    canonical: Canonical | None = None,
) -> Result:
    directions = (canonical.x, canonical.y) if canonical else None
    replicates = partial(held_out.replicates, joint, fit, directions, symmetric=measure == "cka")
    return Result(
        measure,
        float(np.clip(score, -1, 1)),
        joint.rows,
        canonical.kept if canonical else joint.cross.shape[:2],
        canonical.correlations.copy() if canonical else None,
        chance,
        replicates if joint.blocks else None,
    )
