"""Independent decompositions side by side. One eigendecomposition gains little from more cores."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Lock
from typing import Any, TypeVar

# What the tasks that run at one time may take together. A single task may take more.
SHARED_BYTES = 1 << 30

Item = TypeVar("Item")
Found = TypeVar("Found")
# The number of BLAS threads is one setting for the process, so one caller at a time divides it.
_dividing = Lock()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def in_parallel(
    task: Callable[[Item], Found], items: Sequence[Item], bytes_each: float
) -> Iterator[Found]:
    """`map`, on as many cores as NumPy would use."""
    if _dividing.locked():
        return map(task, items)
    cores = max((library["num_threads"] for library in _blas().info()), default=1)
    workers = int(min(cores, len(items), SHARED_BYTES // max(bytes_each, 1)))
    if workers < 2 or not _dividing.acquire(blocking=False):
        return map(task, items)
    try:
        with _blas().limit(limits=cores // workers), ThreadPoolExecutor(workers) as pool:
            return iter(list(pool.map(task, items)))
    finally:
        _dividing.release()
