"""What a language model learns, where and when. Importing this loads neither torch nor MLflow."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from domainlens.similarity import Moments, Result, cca, cka, procrustes, pwcca, svcca
    from domainlens.studies.pretrained import compare_models

__all__ = ["Moments", "Result", "cca", "cka", "compare_models", "procrustes", "pwcca", "svcca"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'domainlens' has no attribute '{name}'")
    module = "studies.pretrained" if name == "compare_models" else "similarity"
    return getattr(import_module(f"domainlens.{module}"), name)


def __dir__() -> list[str]:
    return __all__
