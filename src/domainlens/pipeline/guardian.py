"""A process that ends a run's jobs once the run is gone, even after `kill -9`.

It leads the jobs' process group, holds the run's lock, and waits for the end of its input.
"""

import fcntl
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from domainlens.errors import InputError

ANOTHER_RUN = "another run is active in this study; wait for it, or end it first"
# Time for DVC to finish writing dvc.lock.
GRACE_SECONDS = 30


@contextmanager
def guarded(lock_file: Path) -> Iterator[int]:
    """Yields the process group for the jobs. All in it have ended when the block is left."""
    with lock_file.open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(ANOTHER_RUN) from None
        command = [sys.executable, "-P", "-m", __name__]
        guardian = subprocess.Popen(
            command, stdin=subprocess.PIPE, process_group=0, pass_fds=[lock.fileno()]
        )
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield guardian.pid
    finally:
        signal.signal(signal.SIGTERM, before)
        guardian.communicate()


def _jobs() -> set[int]:
    found = set()
    for pid in set(psutil.pids()) - {os.getpid()}:
        with suppress(OSError, psutil.Error):
            if os.getpgid(pid) == os.getpid() and psutil.Process(pid).status() != "zombie":
                found.add(pid)
    return found


def _guard() -> None:
    sys.stdin.read()
    asked, deadline = set[int](), time.monotonic() + GRACE_SECONDS
    while jobs := _jobs():
        if time.monotonic() > deadline:
            os.killpg(0, signal.SIGKILL)
        for pid in jobs - asked:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
        asked |= jobs
        time.sleep(0.1)


if __name__ == "__main__":
    _guard()
