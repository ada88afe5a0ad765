"""Runs independent stages side by side. Each is a `dvc repro` of its own, so DVC keeps the lock
file, the cache and the run cache as it always does."""

import json
import os
import shlex
import subprocess
import sys
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import networkx
from dvc.exceptions import DvcException
from dvc.repo import Repo, lock_repo
from dvc.repo.reproduce import collect_stages, get_active_graph, plan_repro
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from domainlens.config import load_params
from domainlens.errors import InputError
from domainlens.files import scratch
from domainlens.pipeline.changes import changed_stages
from domainlens.pipeline.slots import slots

# What a stage is taken to cost where nothing was measured.
USUAL_SECONDS = 6.0
LOG_LINES = 15


def run_pipeline(targets: list[str], jobs: int | None, measure: bool) -> None:
    launcher = load_params().launcher
    free = slots(launcher, jobs)
    # DVC does not put its own environment on PATH for stages.
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"
    try:
        with Repo(_wait_for_lock=True) as repo:
            plan = _Plan(repo, targets)
            if measure and launcher.kind != "slurm" and any("train_" in s.name for s in plan.stale):
                plan.seconds = _measure(len(free))
            failed = _execute(plan, free)
    except DvcException as error:
        raise InputError(" ".join(str(error).split())) from None
    if failed:
        raise InputError(
            f"{', '.join(failed)} failed. All other results are kept; mend the cause and run again"
        )
    if targets:
        subprocess.run([sys.executable, "-m", "domainlens", "sync"], check=False)


class _Plan:
    def __init__(self, repo: Any, targets: list[str]) -> None:
        self.repo, self.seconds = repo, dict[str, float]()
        with lock_repo(repo):
            self.graph = get_active_graph(repo.index.graph)  # edges point upstream
            # Collecting by name would load dvc.lock a second time.
            own = [stage for stage in repo.index.stages if stage.relpath == "dvc.yaml"]
            self.waiting = plan_repro(self.graph, collect_stages(repo, targets) if targets else own)
            self.outdated = changed_stages(self.waiting)
        self.changed = self.outdated | {stage for stage in self.waiting if stage.always_changed}
        # What will probably run. A stage that always runs seldom changes its output.
        self.stale = set(self.changed)
        for stage in self.waiting:
            if any(s in self.stale and not s.always_changed for s in self.graph.successors(stage)):
                self.stale.add(stage)
        self.unfinished, self.ran = set(self.waiting), set[Any]()

    def cost(self, stage: Any) -> float:
        return self.seconds.get(stage.name, USUAL_SECONDS)

    def prioritise(self) -> None:
        """Longest chain first, so that no long stage is left to run alone at the end."""
        chains: dict[Any, float] = {}
        for stage in reversed(self.waiting):
            after = (chains.get(later, 0) for later in self.graph.predecessors(stage))
            chains[stage] = self.cost(stage) + max(after, default=0)
        self.waiting.sort(key=lambda stage: -chains[stage])

    def next_stage(self) -> Any:
        """A stage that must run and can, or None."""
        while stage := next((s for s in self.waiting if self._ready(s)), None):
            self.waiting.remove(stage)
            if stage in self.changed:
                return stage
            if self.ran.intersection(self.graph.successors(stage)):
                with lock_repo(self.repo):
                    if stage.changed():
                        return stage
            self.unfinished.remove(stage)
        return None

    def command(self, stage: Any) -> list[str]:
        idle = stage not in self.outdated and self.ran.isdisjoint(self.graph.successors(stage))
        if stage.name == "sync" and idle:  # DVC would take seconds to record nothing new
            return [sys.executable, *shlex.split(stage.cmd)[1:]]
        return [sys.executable, "-m", "dvc", "--wait-for-lock", "repro", "-s", stage.addressing]

    def _ready(self, stage: Any) -> bool:
        return self.unfinished.isdisjoint(self.graph.successors(stage))

    def finish(self, stage: Any, succeeded: bool) -> None:
        self.ran.add(stage)
        lost = set() if succeeded else networkx.ancestors(self.graph, stage)
        self.waiting = [later for later in self.waiting if later not in lost]
        self.unfinished -= {stage, *lost}

    def work_left(self) -> float:
        return sum(map(self.cost, self.unfinished & self.stale))


def _measure(jobs: int) -> dict[str, float]:
    """In a process of its own, so that this one holds no GPU."""
    print("Measuring this hardware", flush=True)
    command = [sys.executable, "-m", "domainlens", "estimate", "--json", f"--jobs={jobs}"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        print(f"No estimate: {done.stderr.strip()[-300:]}")
        return {}
    found = json.loads(done.stdout)
    print(found["summary"], flush=True)
    return dict(found["stages"])


def _log(stage: Any) -> Path:
    return scratch("logs") / f"{stage.name}.log"


def _reproduce(stage: Any, command: list[str], slot: dict[str, str]) -> bool:
    with _log(stage).open("wb") as log:
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        return not subprocess.call(command, env=os.environ | slot, **streams)


def _execute(plan: _Plan, free: list[dict[str, str]]) -> list[str]:
    plan.prioritise()
    total, jobs, began = plan.work_left(), len(free), time.monotonic()
    running: dict[Future[bool], tuple[Any, dict[str, str], float]] = {}
    failed, console = list[str](), Console(markup=False, highlight=False, soft_wrap=True)
    display = Progress(
        BarColumn(20),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
    )
    with display, ThreadPoolExecutor(jobs) as pool:
        bar = display.add_task("", total=total)
        while True:
            while free and (stage := plan.next_stage()):
                slot = free.pop()
                started = pool.submit(_reproduce, stage, plan.command(stage), slot)
                running[started] = stage, slot, time.monotonic()
            if not running:
                return failed
            now = time.monotonic()
            begun = sum(min(now - since, 0.9 * plan.cost(s)) for s, _, since in running.values())
            left = max(0.0, plan.work_left() - begun)
            # The pace so far corrects the estimate, more and more as work gets done.
            pace = (now - began + 0.1 * total / jobs) / (1.1 * total - left) if total else 0
            remaining = f"about {max(1, round(left * pace / 60))} min left"
            names = ", ".join(stage.name for stage, _, _ in running.values())
            display.update(bar, completed=total - left, description=f"{remaining}: {names}")
            for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                stage, slot, since = running.pop(future)
                free.append(slot)
                plan.finish(stage, future.result())
                if future.result():
                    console.print(f"{stage.name}: {time.monotonic() - since:.0f} s; {remaining}")
                else:
                    failed.append(stage.name)
                    lines = _log(stage).read_text(errors="replace").splitlines()[-LOG_LINES:]
                    console.print(
                        f"{stage.name} failed. The end of {_log(stage)}:", *lines, sep="\n  "
                    )
