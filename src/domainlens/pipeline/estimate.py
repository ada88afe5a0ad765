"""The models, tokens, disk and time that building the studies from nothing would take."""

from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from accelerate import Accelerator

from domainlens.models.architectures.operations.allocator import keep_freed_memory
from domainlens.params import Params
from domainlens.stages.runner import trains
from domainlens.studies import known_studies

START_SECONDS = 4.0


@dataclass
class Work:
    models: int = 0
    tokens: float = 0
    disk: float = 0
    stages: dict[str, float] = field(default_factory=dict)
    guessed: bool = False

    def train(self, stage: str, tokens: float, seconds: float, weights: int, saved: int) -> None:
        self.models += 1
        self.tokens += tokens
        self.disk += 4 * weights * saved
        self.stages[stage] = self.stages.get(stage, START_SECONDS) + tokens * seconds


def estimate_work(params: Params, jobs: int) -> dict[str, Any]:
    keep_freed_memory()
    work, accelerator = Work(), Accelerator(mixed_precision="no")
    for name, settings in params.studies.items():
        if module := known_studies()[name].estimate:
            import_module(module).estimate(settings, work, accelerator)
    processes = params.launcher.processes if params.launcher.kind != "local" else 1
    stages = {n: s / processes if trains(n) else s for n, s in work.stages.items()}
    seconds = max([sum(stages.values()) / jobs, *stages.values()])
    time = f"{seconds / 3600:,.1f} hours" if seconds > 5400 else f"{seconds / 60:.0f} minutes"
    summary = (
        f"From nothing: {work.models} models, {work.tokens / 1e6:,.0f} million training tokens, "
        f"{work.disk / 1e9:,.1f} GB of disk and about {time} in {jobs} jobs on the "
        f"{accelerator.device.type.upper()}. Early stopping can make it less."
    )
    if work.guessed:
        summary += " The text is not prepared yet, so its length is assumed, on the long side."
    counts = {"models": work.models, "tokens": round(work.tokens), "disk_bytes": round(work.disk)}
    return counts | {"seconds": seconds, "summary": summary, "stages": stages}
