"""Muon, with the matrices of one shape orthogonalised together.

The update is that of `torch.optim.Muon` with `adjust_lr_fn="match_rms_adamw"`, so one learning rate
serves it and AdamW. That class goes matrix by matrix and always in bf16, which is slow for small
models and on processors without bf16.
"""

from collections import defaultdict

import torch
from torch import Tensor

from domainlens.training.updates import Optimizer

MOMENTUM = 0.9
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


class Muon(Optimizer):
    """`counts` gives the number of matrices in each weight. Queries and keys are orthogonalised
    apart from values: their gradients start far smaller, and a model stalls until they move."""

    def __init__(
        self, counts: dict[Tensor, int], rate: float, weight_decay: float, dtype: torch.dtype
    ) -> None:
        super().__init__(counts, rate)
        self.counts, self.weight_decay, self.dtype = counts, weight_decay, dtype

    def update(self, weights: list[Tensor], gradients: list[Tensor]) -> None:
        by_shape, gradient = defaultdict(list), dict(zip(weights, gradients, strict=True))
        for weight in weights:
            by_shape[_wide(weight, self.counts[weight]).shape[1:]].append(weight)
        for shape, alike in by_shape.items():
            counts = [self.counts[weight] for weight in alike]
            updates = alike[0].new_empty(sum(counts), *shape, dtype=self.dtype)
            for weight, update in zip(alike, updates.split(counts), strict=True):
                if not (state := self.state[weight]):
                    state["momentum"] = torch.zeros_like(weight)
                momentum = state["momentum"].lerp_(gradient[weight], 1 - MOMENTUM)
                update.copy_(_wide(gradient[weight].lerp(momentum, MOMENTUM), len(update)))
            rate, updates = self.rate * 0.2 * shape[1] ** 0.5, orthogonalised(updates).float()
            for weight, update in zip(alike, updates.split(counts), strict=True):
                weight.mul_(1 - self.rate * self.weight_decay)
                _wide(weight, len(update)).sub_(update, alpha=rate)
