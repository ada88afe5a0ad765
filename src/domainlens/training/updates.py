"""What the loop needs of an optimiser, and two over PyTorch's fused kernels.

The classes of torch.optim import PyTorch's compiler, which takes half as long as torch itself. The
functions that they call do not, and give the same numbers.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd


class Optimizer:
    def __init__(self, weights: Iterable[Tensor], rate: float) -> None:
        self.weights, self.rate = list(weights), rate
        self.state = defaultdict[Tensor, dict[str, Tensor]](dict)

    def update(self, weights: list[Tensor], gradients: list[Tensor]) -> None:
        raise NotImplementedError

    @torch.no_grad()
    def step(self) -> None:
        gradients = {weight: weight.grad for weight in self.weights if weight.grad is not None}
        self.update(list(gradients), list(gradients.values()))

    def zero_grad(self) -> None:
        for weight in self.weights:
            weight.grad = None


class Sgd(Optimizer):
    def update(self, weights: list[Tensor], gradients: list[Tensor]) -> None:
        sgd(
            weights,
            gradients,
            [None] * len(weights),
            fused=True,
            lr=self.rate,
            weight_decay=0,
            momentum=0,
            dampening=0,
            nesterov=False,
            maximize=False,
        )


class AdamW(Optimizer):
    def __init__(
        self, weights: Iterable[Tensor], rate: float, beta2: float, weight_decay: float
    ) -> None:
        super().__init__(weights, rate)
        self.beta2, self.weight_decay = beta2, weight_decay

    def update(self, weights: list[Tensor], gradients: list[Tensor]) -> None:
        states = [self.state[weight] for weight in weights]
        for weight, state in zip(weights, states, strict=True):
            if not state:
                state["step"] = weight.new_zeros((), dtype=torch.float32)
                state["exp_avg"] = torch.zeros_like(weight)
                state["exp_avg_sq"] = torch.zeros_like(weight)
        adamw(
            weights,
            gradients,
            [state["exp_avg"] for state in states],
            [state["exp_avg_sq"] for state in states],
            [],
            [state["step"] for state in states],
            fused=True,
            lr=self.rate,
            beta1=0.9,
            beta2=self.beta2,
            eps=1e-8,
            weight_decay=self.weight_decay,
            amsgrad=False,
            maximize=False,
        )
