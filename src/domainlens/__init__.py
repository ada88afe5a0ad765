"""What a language model learns, where and when. Importing this loads neither torch nor MLflow."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from domainlens.analysis.two_models import compare_models
    from domainlens.similarity import (
        Moments,
        Result,
        cca,
        cka,
        difference,
        knn,
        layers,
        procrustes,
        pwcca,
        svcca,
    )
    from domainlens.studies.series.comparing import compare_series
    from domainlens.tracking.study_tables import load

__all__ = [
    "Moments",
    "Result",
    "cca",
    "cka",
    "compare_models",
    "compare_series",
    "difference",
    "knn",
    "layers",
    "load",
    "procrustes",
    "pwcca",
    "svcca",
]
_OUTSIDE_SIMILARITY = {
    "compare_models": "analysis.two_models",
    "compare_series": "studies.series.comparing",
    "load": "tracking.study_tables",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'domainlens' has no attribute '{name}'")
    module = _OUTSIDE_SIMILARITY.get(name, "similarity")
    return getattr(import_module(f"domainlens.{module}"), name)


def __dir__() -> list[str]:
    return __all__
