"""Operations that are much cheaper than their stock forms, and the choice of precision."""

import ctypes
import platform
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

POOL_SIZE = 1 << 24
_AVX512 = (
    torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
)


def compute_dtype(precision: str, device: torch.device) -> torch.dtype:
    """`auto` takes bf16 only where the hardware multiplies it natively."""
    if precision == "auto":
        if device.type == "cuda":
            native = torch.cuda.get_device_capability(device) >= (8, 0)
        else:
            native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
        precision = "bf16" if native else "fp32"
    return torch.bfloat16 if precision == "bf16" else torch.float32


def keep_freed_memory() -> None:
    """Stop glibc from returning large tensors to the kernel, only to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 2**31 - 1)
        mallopt(mmap_max, 0)


def linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Where no gradient is needed, oneDNN's float32 product is twice MKL's on AMD's AVX-512."""
    if _AVX512 and x.device.type == "cpu" and not torch.is_grad_enabled():
        output: Tensor = torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
        return output
    return functional.linear(x, weight, bias)


class Dropout:
    """Dropout whose CPU masks are random slices of one pool that is drawn in bulk.

    Drawing each mask anew takes longer on a CPU than the matrix products around it.
    """

    def __init__(self, share: float) -> None:
        self.share, self.scale = share, 1 / (1 - share)
        self._pool: Tensor | None = None
        self._offsets = np.random.default_rng(0)

    def reseed(self, seed: int) -> None:
        self._offsets = np.random.default_rng(seed)

    def mask(self, like: Tensor) -> Tensor:
        """Zeros and ones; the caller applies `scale` where that is cheapest."""
        size = like.numel()
        if like.device.type != "cpu" or size > POOL_SIZE // 2:
            return torch.empty_like(like).bernoulli_(1 - self.share)
        if self._pool is None or self._pool.dtype != like.dtype:
            kept = np.random.default_rng(0).random(POOL_SIZE, np.float32) >= self.share
            self._pool = torch.from_numpy(kept).to(like.dtype)
        start = int(self._offsets.integers(POOL_SIZE - size))
        return self._pool[start : start + size].view(like.shape)

    def __call__(self, x: Tensor, training: bool, residual: Tensor | None = None) -> Tensor:
        if training and self.share:
            if x.device.type != "cpu":
                x = functional.dropout(x, self.share)
            elif residual is not None:
                return torch.addcmul(residual, x, self.mask(x), value=self.scale)
            else:
                x = x * self.mask(x) * self.scale
        return x if residual is None else x + residual


class HeadLoss(torch.autograd.Function):
    """A linear layer and the summed cross-entropy, in two passes over the logits.

    Rows past the last target, and rows whose target is negative, count for nothing.
    """

    @staticmethod
    def forward(ctx: Any, hidden: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
        error = linear(hidden, weight, bias).softmax(-1)
        targets = functional.pad(targets, (0, len(error) - len(targets)), value=-1)[:, None]
        counted, places = targets >= 0, targets.clamp_min(0)
        right = error.gather(1, places).float()
        error.scatter_(1, places, (right - 1).to(error.dtype))
        if error.device.type == "cpu":
            error.index_fill_(0, (~counted[:, 0]).nonzero()[:, 0], 0)
        else:  # finding the rows would wait for the device
            error *= counted
        ctx.save_for_backward(hidden, weight, error)
        return -(right.clamp_min(torch.finfo(torch.float32).tiny).log() * counted).sum()

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        hidden, weight, error = ctx.saved_tensors
        return error @ weight * scale, error.T @ (hidden * scale), error.sum(0) * scale, None


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")
