"""Refusing work that cannot fit, before the system kills the process for it."""

import psutil

from domainlens.errors import InputError


def require_memory(needed_bytes: float, work: str, cure: str) -> None:
    free = psutil.virtual_memory().available
    if needed_bytes > free:
        raise InputError(
            f"{work} would need {needed_bytes / 1e9:,.0f} GB of memory, and {free / 1e9:,.0f} GB "
            f"are free; {cure}"
        )
