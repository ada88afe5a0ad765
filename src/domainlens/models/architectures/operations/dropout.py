"""Dropout that is cheap on a CPU."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

POOL_SIZE = 1 << 24


class Dropout:
    """Dropout whose CPU masks are random slices of one pool that is drawn in bulk.

    Drawing each mask anew takes longer on a CPU than the matrix products around it.
    """

    def __init__(self, rate: float) -> None:
        self.rate, self.scale = rate, 1 / (1 - rate)
        self._pool: Tensor | None = None
        self._offsets = np.random.default_rng(0)

    def reseed(self, seed: int) -> None:
        self._offsets = np.random.default_rng(seed)

    def mask(self, like: Tensor) -> Tensor:
        """Zeros and ones; the caller applies `scale` where that is cheapest."""
        size = like.numel()
        if like.device.type != "cpu" or size > POOL_SIZE // 2:
            return torch.empty_like(like).bernoulli_(1 - self.rate)
        if self._pool is None or self._pool.dtype != like.dtype:
            kept = np.random.default_rng(0).random(POOL_SIZE, np.float32) >= self.rate
            self._pool = torch.from_numpy(kept).to(like.dtype)
        start = int(self._offsets.integers(POOL_SIZE - size))
        return self._pool[start : start + size].view(like.shape)

    def __call__(self, x: Tensor, training: bool, residual: Tensor | None = None) -> Tensor:
        if training and self.rate:
            if x.device.type != "cpu":
                x = functional.dropout(x, self.rate)
            elif residual is not None:
                return torch.addcmul(residual, x, self.mask(x), value=self.scale)
            else:
                x = x * self.mask(x) * self.scale
        return x if residual is None else x + residual
