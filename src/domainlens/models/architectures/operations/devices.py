"""The choice of device and of precision."""

from functools import cache

import torch

from domainlens.errors import InputError
from domainlens.models.architectures.operations.gpus import installed_gpus, visible_gpus


@cache
def best_device() -> torch.device:
    """CUDA or the CPU. Apple's `mps` is left out: it has no float64 and no test has run on it."""
    if torch.cuda.is_available():
        return torch.device("cuda")
    if torch.version.cuda and visible_gpus() and installed_gpus():
        raise InputError(
            f"there is a GPU, but this PyTorch, built for CUDA {torch.version.cuda}, cannot use "
            "it; update the NVIDIA driver, install the build of torch for the CUDA version that "
            "`nvidia-smi` shows, or set CUDA_VISIBLE_DEVICES= to use the CPU"
        )
    return torch.device("cpu")


def compute_dtype(precision: str, device: torch.device) -> torch.dtype:
    """`auto` takes bf16 only where the hardware multiplies it natively."""
    if precision == "auto":
        if device.type == "cuda":
            native = torch.cuda.get_device_capability(device) >= (8, 0)
        else:
            native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
        precision = "bf16" if native else "fp32"
    return torch.bfloat16 if precision == "bf16" else torch.float32
