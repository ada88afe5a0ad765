"""How alike two sets of activations are, and what that score is worth."""

from domainlens.similarity.layer_matrix import LayerMatrix, layers
from domainlens.similarity.measures import MEASURES, cca, cka, procrustes, pwcca, svcca
from domainlens.similarity.moments import Moments
from domainlens.similarity.neighbours import knn
from domainlens.similarity.paired import Difference, difference
from domainlens.similarity.result import Result

__all__ = [
    "MEASURES",
    "Difference",
    "LayerMatrix",
    "Moments",
    "Result",
    "cca",
    "cka",
    "difference",
    "knn",
    "layers",
    "procrustes",
    "pwcca",
    "svcca",
]
