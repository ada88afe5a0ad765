"""A setting of the C allocator, for processes that do nothing but our work."""

import ctypes
import platform


def keep_freed_memory() -> None:
    """Stop glibc from returning large tensors to the kernel, only to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 2**31 - 1)
        mallopt(mmap_max, 0)
