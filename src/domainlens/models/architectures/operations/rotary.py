"""Rotary positions on packed rows of queries, keys and values."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from domainlens.models.architectures.operations.packing import Batch


@dataclass(frozen=True)
class Rotary:
    """Dimension i of a head turns with dimension i + half, for the first `pairs` values of i."""

    heads: int
    head_size: int
    pairs: int
    theta: float

    def angles(self, batch: Batch, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """Factors as wide as the rows, since torch is slow to broadcast over short axes."""
        length = 1 << batch.longest.bit_length()
        cos, sin = _tables(self, length, dtype, batch.positions.device)
        return cos.index_select(0, batch.positions), sin.index_select(0, batch.positions)

    def turn(self, qkv: Tensor, angles: tuple[Tensor, Tensor]) -> Tensor:
        turned: Tensor = _Turn.apply(qkv, *angles, self.head_size // 2)
        return turned


@lru_cache(maxsize=16)
def _tables(
    rotary: Rotary, length: int, dtype: torch.dtype, device: torch.device
) -> tuple[Tensor, Tensor]:
    speeds = torch.zeros(rotary.head_size // 2)
    speeds[: rotary.pairs] = 1.0 / rotary.theta ** (torch.arange(rotary.pairs) / rotary.pairs)
    angles = torch.arange(length)[:, None] * speeds
    cos = angles.cos().repeat(1, 4 * rotary.heads)
    sin = torch.cat([-angles.sin(), angles.sin()], 1).repeat(1, 2 * rotary.heads)
    values = torch.ones(length, rotary.heads * rotary.head_size)
    return torch.cat([cos, values], 1).to(device, dtype), sin.to(device, dtype)


def _turned(qkv: Tensor, cos: Tensor, sin: Tensor, half: int, direction: int) -> Tensor:
    turning = slice(sin.shape[1])
    partners = qkv[:, turning].unflatten(1, (-1, 2, half)).flip(2).flatten(1)
    output = qkv * cos
    output[:, turning].addcmul_(partners, sin, value=direction)
    return output


class _Turn(torch.autograd.Function):
    """The gradient of a rotation is the rotation back."""

    @staticmethod
    def forward(ctx: Any, qkv: Tensor, cos: Tensor, sin: Tensor, half: int) -> Tensor:
        ctx.save_for_backward(cos, sin)
        ctx.half = half
        return _turned(qkv, cos, sin, half, 1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        cos, sin = ctx.saved_tensors
        return _turned(gradient, cos, sin, ctx.half, -1), None, None, None
