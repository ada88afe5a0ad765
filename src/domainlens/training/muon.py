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


def _wide(matrix: Tensor) -> Tensor:
    return matrix.T if matrix.shape[0] > matrix.shape[1] else matrix


class Muon(torch.optim.Optimizer):
    def __init__(
        self, matrices: list[Tensor], lr: float, weight_decay: float, dtype: torch.dtype
    ) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        by_shape = defaultdict(list)
        for matrix in group["params"]:
            if matrix.grad is not None:
                by_shape[_wide(matrix).shape].append(matrix)
        for shape, matrices in by_shape.items():
            updates = matrices[0].new_empty(len(matrices), *shape, dtype=self.dtype)
            for matrix, update in zip(matrices, updates, strict=True):
                if not (state := self.state[matrix]):
                    state["momentum"] = torch.zeros_like(matrix)
                momentum = state["momentum"].lerp_(matrix.grad, 1 - MOMENTUM)
                update.copy_(_wide(matrix.grad.lerp(momentum, MOMENTUM)))
            rate = group["lr"] * 0.2 * shape[1] ** 0.5
            for matrix, update in zip(matrices, orthogonalised(updates).float(), strict=True):
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                _wide(matrix).sub_(update, alpha=rate)
