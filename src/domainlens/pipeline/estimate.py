"""The models, tokens, disk and time that some stages would take."""

import shutil
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from domainlens.models.architectures.operations.allocator import keep_freed_memory
from domainlens.params import Params
from domainlens.pipeline.plan import USUAL_SECONDS
from domainlens.stages.runner import study_of, trains
from domainlens.studies import known_studies
from domainlens.training.processes import start_accelerator

START_SECONDS = 3.0
WEIGHT_BYTES = 4
# Each output lies in the workspace and in DVC's cache.
COPIES = 2
# An unfinished training holds weights and two moments, twice while it replaces them.
STATE_COPIES = 6


@dataclass
class Work:
    """What a study's stages take, each under its address."""

    wanted: set[str] | None = None  # the stages that will run, if not all that a study describes
    models: int = 0
    tokens: float = 0
    disk: float = 0
    stages: dict[str, float] = field(default_factory=dict)  # seconds
    state_bytes: dict[str, int] = field(default_factory=dict)
    guessed: bool = False

    def train(self, stage: str, tokens: float, seconds: float, weights: int, saved: int) -> None:
        self.stages[stage] = self.stages.get(stage, START_SECONDS) + tokens * seconds
        self.store(stage, WEIGHT_BYTES * weights * saved)
        if self._runs(stage):
            self.models += 1
            self.tokens += tokens
            self.state_bytes[stage] = WEIGHT_BYTES * STATE_COPIES * weights

    def store(self, stage: str, size: float) -> None:
        """`size` is the bytes of the stage's outputs."""
        if self._runs(stage):
            self.disk += size

    def _runs(self, stage: str) -> bool:
        return self.wanted is None or stage in self.wanted


def estimate_work(params: Params, stages: set[str] | None, jobs: int) -> dict[str, Any]:
    keep_freed_memory()
    work, accelerator = Work(stages), start_accelerator()
    studies = params.studies.keys() if stages is None else set(map(study_of, stages))
    for name, settings in params.studies.items():
        if name in studies and (module := known_studies()[name].estimate):
            import_module(module).estimate(settings, work, accelerator)
    processes = params.launcher.processes if params.launcher.kind != "local" else 1
    costs = {
        name: work.stages.get(name, USUAL_SECONDS) / (processes if trains(name) else 1)
        for name in sorted(work.stages if stages is None else stages)
    }
    seconds = max([sum(costs.values()) / jobs, *costs.values()])
    disk = COPIES * work.disk + sum(sorted(work.state_bytes.values())[-jobs:])
    time = f"{seconds / 3600:,.1f} hours" if seconds > 5400 else f"{max(1, seconds / 60):.0f} min"
    summary = (
        f"To build: {work.models} models, {work.tokens / 1e6:,.1f} million training tokens, "
        f"{disk / 1e9:,.1f} GB of disk with DVC's cache, and about {time} in {jobs} jobs on the "
        f"{accelerator.device.type.upper()}. Early stopping and cached results can make it less."
    )
    if work.guessed:
        summary += " The text is not prepared yet, so its length is assumed, on the long side."
    if disk > (free := shutil.disk_usage(".").free):
        summary += f" Only {free / 1e9:,.1f} GB of this disk are free."
    if not any(studies):
        summary = "Everything is built. --from-nothing counts what is built too."
    counts = {"models": work.models, "tokens": round(work.tokens), "disk_bytes": round(disk)}
    return counts | {"seconds": seconds, "summary": summary, "stages": costs}
