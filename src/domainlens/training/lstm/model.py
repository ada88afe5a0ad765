from domainlens.models.architectures.lstm import Lstm

__all__ = ["Lstm"]
