"""Runs independent stages side by side, in several `dvc repro` at once. So DVC keeps the lock
file, the cache and the run cache as it always does.

GNU make's -j could order them too, but it cannot give each job its own GPU.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from domainlens.errors import InputError
from domainlens.files import scratch
from domainlens.params import load_params
from domainlens.pipeline.definition import require_current_layout
from domainlens.pipeline.guardian import guarded
from domainlens.pipeline.jobs import Outcome, Place, log_of
from domainlens.pipeline.own_data import require_own_data
from domainlens.pipeline.plan import Plan, make_plan
from domainlens.pipeline.slots import slots
from domainlens.pipeline.workspace import prepare_workspace
from domainlens.stages.preflight import check_combinations
from domainlens.stages.runner import study_of, trains
from domainlens.tracking.connection import shared_address

LOG_LINES = 15
ESTIMATE, SYNC = "estimate", "sync"


def run_pipeline(targets: list[str], jobs: int | None, measure: bool) -> None:
    params = load_params()
    require_current_layout()
    check_combinations(params)
    shared_address()  # a wrong one should not wait for the last stage
    shares = slots(params.launcher, jobs)
    with guarded(scratch("locks") / "run") as group:
        prepare_workspace(params)
        plan = make_plan(targets)
        require_own_data(params, set(map(study_of, plan.left)))
        measure = measure and params.launcher.kind != "slurm" and any(map(trains, plan.left))
        failed = Scheduler(plan, [Place(group, share) for share in shares]).run(measure)
    if failed:
        raise InputError(
            f"{', '.join(failed)} failed. All other results are kept; mend the cause and run again"
        )


@dataclass(eq=False)
class Job:
    place: Place
    stages: list[str]  # those still to end, of which the first is running
    since: float


class Scheduler:
    def __init__(self, plan: Plan, places: list[Place]) -> None:
        self.plan, self.free, self.jobs = plan, places, len(places)
        self.running, self.failed, self.synced = list[Job](), list[str](), False
        self.events = SimpleQueue[tuple[Job, Outcome | Exception | None]]()
        self.console = Console(markup=False, highlight=False, soft_wrap=True)
        self.began, self.done_seconds, self.remaining = time.monotonic(), 0.0, ""
        self.estimate: dict[str, Any] = {}

    def run(self, measure: bool) -> list[str]:
        """Returns the stages that failed."""
        columns = BarColumn(20), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
        with Progress(*columns, console=self.console, transient=True) as display:
            bar = display.add_task("")
            if measure:
                self._start([ESTIMATE])
            while True:
                while self.free and (stages := self.plan.next_stages(self.jobs)):
                    self._start(stages)
                if not self.running:
                    break
                display.update(bar, **self._progress())
                with suppress(Empty):
                    self._handle(*self.events.get(timeout=1))
        if not self.synced:  # also after a failure, or where one stage was asked for
            self._tell(self.free[0].sync())
        return self.failed

    def _start(self, stages: list[str]) -> None:
        job = Job(self.free.pop(), list(stages), time.monotonic())
        self.running.append(job)
        outcomes = self._outcomes(job.place, stages, sorted(self.plan.left))
        Thread(target=self._relay, args=(job, outcomes), daemon=True).start()

    def _outcomes(self, place: Place, stages: list[str], left: list[str]) -> Iterator[Outcome]:
        plan = self.plan
        if stages == [ESTIMATE]:
            self.estimate = place.estimate(left, self.jobs)
            yield Outcome(ESTIMATE, "unchanged")
        elif stages == [SYNC] and SYNC not in plan.outdated and not plan.inputs_rebuilt(SYNC):
            yield place.sync()
        else:
            yield from place.reproduce(stages)

    def _relay(self, job: Job, outcomes: Iterable[Outcome]) -> None:
        try:
            for outcome in outcomes:
                self.events.put((job, outcome))
            self.events.put((job, None))
        except Exception as error:
            self.events.put((job, error))

    def _handle(self, job: Job, event: Outcome | Exception | None) -> None:
        if isinstance(event, Exception):
            raise event
        if event is None:
            self.running.remove(job)
            self.free.append(job.place)
            return
        stage, job.since = job.stages.pop(0), time.monotonic()
        self.synced |= stage == SYNC
        if stage == ESTIMATE:
            summary = self.estimate.get("summary", "No estimate; `domainlens estimate` says why.")
            self.console.print(summary)
            self.plan.take_estimate(self.estimate.get("stages", {}))
        elif event.result == "not started":
            self.plan.put_back(stage)
        elif event.result == "failed":
            self.plan.fail(stage)
        else:
            self.done_seconds += self.plan.cost(stage)
            self.plan.finish(stage, reproduced=event.result == "reproduced")
        self._tell(event)

    def _tell(self, outcome: Outcome) -> None:
        stage, log = outcome.stage, log_of(outcome.stage)
        if outcome.result == "failed":
            self.failed.append(stage)
            lines = log.read_text(encoding="utf-8", errors="replace").splitlines()[-LOG_LINES:]
            self.console.print(f"{stage} failed. The end of {log}:", *lines, sep="\n  ")
        elif outcome.result == "reproduced" and stage == SYNC:
            counts = log.read_text(encoding="utf-8", errors="replace").splitlines()
            said = (line for line in counts if line.startswith("MLflow: ") and "added" in line)
            self.console.print(f"{stage}: {outcome.seconds:.0f} s", *said, sep="; ")
        elif outcome.result == "reproduced":
            self.console.print(f"{stage}: {outcome.seconds:.0f} s; {self.remaining}")

    def _progress(self) -> dict[str, Any]:
        now, active = time.monotonic(), {j.stages[0]: j.since for j in self.running if j.stages}
        begun = sum(min(now - since, 0.9 * self.plan.cost(name)) for name, since in active.items())
        left = max(0.0, self.plan.seconds_left() - begun)
        total = self.done_seconds + begun + left
        # The pace so far corrects the estimate, more and more as work gets done.
        pace = (now - self.began + 0.1 * total / self.jobs) / (1.1 * total - left) if total else 0
        self.remaining = f"about {max(1, round(left * pace / 60))} min left"
        description = f"{self.remaining}: {', '.join(active)}"
        return {"total": total, "completed": total - left, "description": description}
