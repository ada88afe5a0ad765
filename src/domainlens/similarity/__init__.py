"""How alike two sets of activations are, and what that score is worth."""

from domainlens.similarity.measures import MEASURES, cca, cka, procrustes, pwcca, svcca
from domainlens.similarity.moments import Moments
from domainlens.similarity.result import Result

__all__ = ["MEASURES", "Moments", "Result", "cca", "cka", "procrustes", "pwcca", "svcca"]
