"""Runs independent stages side by side. Each is a `dvc repro` of its own, so DVC keeps the lock
file, the cache and the run cache as it always does.

GNU make's -j could order them too, but it cannot give each job its own GPU.
"""

import json
import subprocess
import sys
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from domainlens.errors import InputError
from domainlens.files import scratch
from domainlens.params import load_params
from domainlens.pipeline import dvc
from domainlens.pipeline.definition import match_studies, require_current_layout
from domainlens.pipeline.plan import Plan
from domainlens.pipeline.slots import slots
from domainlens.stages.preflight import check_combinations
from domainlens.stages.runner import trains

LOG_LINES = 15
ESTIMATE = "estimate"
SKIPPED = b"didn't change, skipping"


@dataclass(frozen=True)
class Job:
    name: str
    slot: dict[str, str]
    started: float

    @property
    def log(self) -> Path:
        return scratch("logs") / f"{self.name}.log"


def run_pipeline(targets: list[str], jobs: int | None, measure: bool) -> None:
    params = load_params()
    require_current_layout()
    check_combinations(params)
    match_studies(params.studies)
    free = slots(params.launcher, jobs)
    dvc.copy_installed_code()
    with ThreadPoolExecutor() as pool:
        graph, changes = pool.submit(dvc.graph), pool.submit(dvc.changes)
        plan = Plan(graph.result(), changes.result(), targets)
    measure = measure and params.launcher.kind != "slurm" and any(map(trains, plan.left))
    if failed := _execute(plan, free, measure):
        raise InputError(
            f"{', '.join(failed)} failed. All other results are kept; mend the cause and run again"
        )
    if "sync" not in plan.upstream:
        subprocess.run([sys.executable, "-m", "domainlens", "sync"], check=False)


def _command(plan: Plan, name: str, jobs: int) -> list[str]:
    if name == ESTIMATE:  # in a process of its own, so that this one holds no GPU
        return [sys.executable, "-m", "domainlens", "estimate", "--json", f"--jobs={jobs}"]
    if name == "sync" and name not in plan.outdated and not plan.inputs_rebuilt(name):
        # DVC would take seconds to record nothing new.
        return [sys.executable, "src/domainlens/stages", "sync"]
    return [*dvc.DVC, "--wait-for-lock", "repro", "--single-item", name]


def _call(job: Job, command: list[str]) -> bool:
    with job.log.open("wb") as log:
        errors = subprocess.DEVNULL if job.name == ESTIMATE else log
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": errors}
        return not subprocess.call(command, env=dvc.environment() | job.slot, **streams)


def _execute(plan: Plan, free: list[dict[str, str]], measure: bool) -> list[str]:
    jobs, began, done = len(free), time.monotonic(), 0.0
    running: dict[Future[bool], Job] = {}
    failed, console = list[str](), Console(markup=False, highlight=False, soft_wrap=True)
    columns = BarColumn(20), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    first = [ESTIMATE] if measure else []
    with (
        Progress(*columns, console=console, transient=True) as display,
        ThreadPoolExecutor(jobs) as pool,
    ):
        bar = display.add_task("")
        while True:
            while free and (name := first.pop() if first else plan.next_stage()):
                job = Job(name, free.pop(), time.monotonic())
                running[pool.submit(_call, job, _command(plan, name, jobs))] = job
            if not running:
                return failed
            now = time.monotonic()
            begun = sum(min(now - j.started, 0.9 * plan.cost(j.name)) for j in running.values())
            left = max(0.0, plan.seconds_left() - begun)
            total = done + begun + left
            # The pace so far corrects the estimate, more and more as work gets done.
            pace = (now - began + 0.1 * total / jobs) / (1.1 * total - left) if total else 0
            remaining = f"about {max(1, round(left * pace / 60))} min left"
            names = ", ".join(job.name for job in running.values())
            display.update(
                bar, total=total, completed=total - left, description=f"{remaining}: {names}"
            )
            for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                job = running.pop(future)
                free.append(job.slot)
                output = job.log.read_bytes()
                if job.name == ESTIMATE:
                    found = json.loads(output) if future.result() else {}
                    console.print(
                        found.get("summary", "No estimate; `domainlens estimate` says why.")
                    )
                    plan.take_estimate(found.get("stages", {}))
                elif future.result():
                    done += plan.cost(job.name)
                    plan.finish(job.name, reproduced=SKIPPED not in output)
                    if SKIPPED not in output:
                        console.print(
                            f"{job.name}: {time.monotonic() - job.started:.0f} s; {remaining}"
                        )
                else:
                    plan.fail(job.name)
                    failed.append(job.name)
                    lines = output.decode(errors="replace").splitlines()[-LOG_LINES:]
                    console.print(f"{job.name} failed. The end of {job.log}:", *lines, sep="\n  ")
