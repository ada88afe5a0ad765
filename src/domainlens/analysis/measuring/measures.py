"""The measures that a study can list. A new one is an entry here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from domainlens import similarity
from domainlens.similarity import Result


@dataclass(frozen=True)
class Directions:
    """The two rules for how many principal directions SVCCA keeps."""

    keep: int | float = 0.99
    fixed: int = 16


@dataclass(frozen=True)
class Measure:
    label: str
    # From a `Moments` or, if it needs rows, from a `RowSample` with `x`, `y` and `groups`.
    score: Callable[[Any, Directions], Result]
    needs: Literal["moments", "rows"] = "moments"


MEASURES = {
    "svcca": Measure("SVCCA", lambda moments, rule: similarity.svcca(moments, keep=rule.keep)),
    "svcca_fixed": Measure(
        "SVCCA with fixed directions",
        lambda moments, rule: similarity.svcca(moments, keep=rule.fixed),
    ),
    "cca": Measure("CCA", lambda moments, _: similarity.cca(moments)),
    "pwcca": Measure("PWCCA", lambda moments, _: similarity.pwcca(moments)),
    "cka": Measure("CKA", lambda moments, _: similarity.cka(moments)),
    "procrustes": Measure("Procrustes", lambda moments, _: similarity.procrustes(moments)),
    "knn": Measure(
        "Mutual neighbours",
        lambda sample, _: similarity.knn(sample.x, sample.y, groups=sample.groups),
        needs="rows",
    ),
}
