"""Muon, with the matrices of one shape orthogonalised together.

The update is that of `torch.optim.Muon` with `adjust_lr_fn="match_rms_adamw"`, so one learning rate
serves it and AdamW. That class goes matrix by matrix and always in bf16, which is slow for small
models and on processors without bf16.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95
# Jordan's quintic iteration, which brings every singular value near 1.
NEWTON_SCHULZ, ITERATIONS = (3.4445, -4.7750, 2.0315), 5


def orthogonalised(matrices: Tensor) -> Tensor:
    """`matrices` is (count, rows, columns), with no more rows than columns."""
    linear, cubic, quintic = NEWTON_SCHULZ
    x = matrices / torch.linalg.vector_norm(matrices, dim=(1, 2), keepdim=True).clamp_min(1e-7)
    for _ in range(ITERATIONS):
        gram = x @ x.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        x = torch.baddbmm(x, polynomial, x, beta=linear)
    return x


def _wide(weight: Tensor, count: int) -> Tensor:
    """A view of the matrices that a weight stacks, each with no more rows than columns."""
    matrices = weight.unflatten(0, (count, -1))
    return matrices.mT if matrices.shape[1] > matrices.shape[2] else matrices


class Muon(torch.optim.Optimizer):
    """`weights` gives the number of matrices in each. Queries and keys must be orthogonalised
    apart from values: their gradients start far smaller, and a model stalls until they move."""

    def __init__(
        self, weights: dict[Tensor, int], lr: float, weight_decay: float, dtype: torch.dtype
    ) -> None:
        super().__init__(list(weights), {"lr": lr, "weight_decay": weight_decay})
        self.dtype, self.counts = dtype, weights
        self.by_shape = defaultdict(list)
        for weight, count in weights.items():
            self.by_shape[_wide(weight, count).shape[1:]].append(weight)

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for shape, alike in self.by_shape.items():
            if not (weights := [weight for weight in alike if weight.grad is not None]):
                continue
            counts = [self.counts[weight] for weight in weights]
            updates = weights[0].new_empty(sum(counts), *shape, dtype=self.dtype)
            for weight, update in zip(weights, updates.split(counts), strict=True):
                if not (state := self.state[weight]):
                    state["momentum"] = torch.zeros_like(weight)
                momentum = state["momentum"].lerp_(weight.grad, 1 - MOMENTUM)
                update.copy_(_wide(weight.grad.lerp(momentum, MOMENTUM), len(update)))
            rate = group["lr"] * 0.2 * shape[1] ** 0.5
            updates = orthogonalised(updates).float()
            for weight, update in zip(weights, updates.split(counts), strict=True):
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                _wide(weight, len(update)).sub_(update, alpha=rate)
