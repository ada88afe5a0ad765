"""The processes of a run, and what their output says of each stage."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from io import TextIOWrapper
from pathlib import Path
from typing import Any, Literal

from domainlens.files import scratch
from domainlens.pipeline import dvc
from domainlens.tracking.connection import SYNC_FOLLOWS

DOMAINLENS = (sys.executable, "-m", "domainlens")


def log_of(stage: str) -> Path:
    return scratch("logs") / f"{stage}.log"


@dataclass(frozen=True)
class Outcome:
    stage: str
    result: Literal["reproduced", "unchanged", "failed", "not started"]
    seconds: float = 0.0


@dataclass(frozen=True)
class Place:
    """Where a job runs: its process group, and the environment that gives it cores and GPUs."""

    group: int
    slot: dict[str, str]

    def _start(self, command: list[str], errors: int) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            command,
            env=dvc.environment() | self.slot | {SYNC_FOLLOWS: "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            process_group=self.group,
        )

    def estimate(self, stages: list[str], jobs: int) -> dict[str, Any]:
        """In a process of its own, so that the scheduler holds no GPU."""
        command = [*DOMAINLENS, "estimate", "--json", f"--jobs={jobs}", "--exactly", *stages]
        process = self._start(command, subprocess.DEVNULL)
        output = process.communicate()[0]
        return {} if process.returncode else json.loads(output)

    def sync(self) -> Outcome:
        """The last stage without DVC, which would take seconds to record nothing new."""
        began = time.monotonic()
        process = self._start([sys.executable, "src/domainlens/stages", "sync"], subprocess.STDOUT)
        log_of("sync").write_bytes(process.communicate()[0])
        seconds = time.monotonic() - began
        return Outcome("sync", "failed" if process.returncode else "reproduced", seconds)

    def reproduce(self, stages: list[str]) -> Iterator[Outcome]:
        """One `dvc repro` for them all. It stops at a failure. Each stage gets its own log."""
        command = [*dvc.DVC, "repro", "--single-item", *stages]
        stage, *waiting = stages
        began, unchanged = time.monotonic(), False

        def outcome(failed: bool) -> Outcome:
            seconds = time.monotonic() - began
            if failed:
                return Outcome(stage, "failed", seconds)
            return Outcome(stage, "unchanged" if unchanged else "reproduced", seconds)

        with self._start(command, subprocess.STDOUT) as process:
            assert process.stdout
            log = log_of(stage).open("w", encoding="utf-8")
            try:
                for line in TextIOWrapper(process.stdout, "utf-8", "replace", newline=""):
                    if waiting and dvc.turns_to(waiting[0], line):
                        log.close()
                        yield outcome(failed=False)
                        stage, began, unchanged = waiting.pop(0), time.monotonic(), False
                        log = log_of(stage).open("w", encoding="utf-8")
                    unchanged |= dvc.skips(stage, line)
                    print(line, end="", file=log, flush=True)
            finally:
                log.close()
        yield outcome(failed=bool(process.returncode))
        yield from (Outcome(name, "not started") for name in waiting)
