"""The optimisers of one model. They share one learning rate."""

from typing import Any

from domainlens.training.muon import Muon
from domainlens.training.updates import AdamW, Optimizer, Sgd


def make_optimizers(
    model: Any, name: str, rate: float, beta2: float = 0.98, weight_decay: float = 0.0
) -> list[Optimizer]:
    """Muon takes the hidden matrices, and leaves embeddings and vectors to AdamW."""
    if name == "sgd":
        return [Sgd(model.parameters(), rate)]
    matrices = model.hidden_matrices() if name == "muon" else {}
    rest = [weight for weight in model.parameters() if weight not in matrices]
    adam = AdamW(rest, rate, beta2, weight_decay)
    return [adam, Muon(matrices, rate, weight_decay, model.compute)] if matrices else [adam]


def set_rate(optimizers: list[Optimizer], rate: float) -> None:
    for optimizer in optimizers:
        optimizer.rate = rate
