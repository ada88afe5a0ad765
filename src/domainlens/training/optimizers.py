"""The optimisers of one model. They share one learning rate."""

from typing import Any

from torch.optim import SGD, AdamW, Optimizer

from domainlens.training.muon import Muon


def make_optimizers(
    model: Any, name: str, rate: float, beta2: float = 0.98, weight_decay: float = 0.0
) -> list[Optimizer]:
    """Muon takes the hidden matrices, and leaves embeddings and vectors to AdamW."""
    if name == "sgd":
        return [SGD(model.parameters(), rate, fused=True)]
    matrices = model.hidden_matrices() if name == "muon" else {}
    rest = [weight for weight in model.parameters() if weight not in matrices]
    adam = AdamW(rest, rate, (0.9, beta2), weight_decay=weight_decay, fused=True)
    return [adam, Muon(matrices, rate, weight_decay, model.compute)] if matrices else [adam]


def set_rate(optimizers: list[Optimizer], rate: float) -> None:
    for optimizer in optimizers:
        optimizer.param_groups[0]["lr"] = rate
