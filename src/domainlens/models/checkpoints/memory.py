"""Refusing work that cannot fit, before the system kills the process for it."""

import shutil
from pathlib import Path
from typing import Any

import psutil

from domainlens.errors import InputError


def require_memory(needed_bytes: float, work: str, cure: str, device: Any = None) -> None:
    """On `device`, a torch device, or else in main memory."""
    kind, free = "memory", psutil.virtual_memory().available
    if device is not None and device.type == "cuda":
        import torch

        torch.cuda.empty_cache()
        kind, free = "the GPU's memory", torch.cuda.mem_get_info(device)[0]
    _require(needed_bytes, free, kind, work, cure)


def require_disk(needed_bytes: float, folder: Path, work: str, cure: str) -> None:
    _require(needed_bytes, shutil.disk_usage(folder).free, f"disk in {folder}", work, cure)


def _require(needed: float, free: float, kind: str, work: str, cure: str) -> None:
    if needed > free:
        raise InputError(
            f"{work} would need {needed / 1e9:,.0f} GB of {kind}, and {free / 1e9:,.0f} GB are "
            f"free; {cure}"
        )
