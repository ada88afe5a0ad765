"""The vocabulary head and its loss as one operation."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from domainlens.models.architectures.operations.linear import linear


class HeadLoss(torch.autograd.Function):
    """A linear layer and the summed cross-entropy, in two passes over the logits.

    Rows past the last target, and rows whose target is negative, count for nothing.
    """

    @staticmethod
    def forward(
        ctx: Any, hidden: Tensor, weight: Tensor, bias: Tensor | None, targets: Tensor
    ) -> Tensor:
        error = linear(hidden, weight, bias).softmax(-1)
        targets = functional.pad(targets, (0, len(error) - len(targets)), value=-1)[:, None]
        counted, places = targets >= 0, targets.clamp_min(0)
        right = error.gather(1, places).float()
        # Not scatter_, which copies all of a bf16 tensor.
        error[torch.arange(len(error), device=error.device), places[:, 0]] = (right - 1).to(
            error.dtype
        )[:, 0]
        if error.device.type == "cpu":
            error.index_fill_(0, (~counted[:, 0]).nonzero()[:, 0], 0)
        else:  # finding the rows would wait for the device
            error *= counted
        ctx.save_for_backward(hidden, weight, error)
        return -(right.clamp_min(torch.finfo(torch.float32).tiny).log() * counted).sum()

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor, Tensor, Tensor | None, None]:
        hidden, weight, error = ctx.saved_tensors
        bias = error.sum(0) * scale if ctx.needs_input_grad[2] else None
        return error @ weight * scale, error.T @ (hidden * scale), bias, None
