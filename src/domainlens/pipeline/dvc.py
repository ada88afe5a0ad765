"""DVC, through its commands alone."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from domainlens.errors import InputError
from domainlens.pipeline.guardian import ANOTHER_RUN

# `python -m dvc`, but it outlives a `kill` that would cut dvc.lock short, and ends with its stage.
# It also spares the search for garbage among its lasting objects, a fifth of its time.
MAIN = (
    "import atexit, gc, runpy, signal; signal.signal(signal.SIGTERM, lambda *_: None); "
    "gc.set_threshold(200_000); atexit.register(gc.freeze); "
    "runpy.run_module('dvc', run_name='__main__', alter_sys=True)"
)
DVC = (sys.executable, "-P", "-c", MAIN, "--wait-for-lock")
# In a repository that `init` made, the stage that copies the installed code.
CODE_FILE = Path("src/dvc.yaml")
ALWAYS = ["always changed"]

Graph = dict[str, set[str]]  # the stages that each stage reads from


def environment() -> dict[str, str]:
    """DVC does not put its own environment on PATH for stages."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"
    return os.environ | {"PATH": path}


def dvc(*arguments: str) -> str:
    done = subprocess.run(
        [*DVC, *arguments],
        capture_output=True,
        text=True,
        env=environment(),
        check=False,
    )
    if done.returncode and "is busy, it is being blocked by" in done.stderr:
        raise InputError(ANOTHER_RUN)
    if done.returncode:
        raise InputError(" ".join(done.stderr.split()).removeprefix("ERROR: ")[-600:])
    return done.stdout


def refresh_sources(targets: list[str]) -> None:
    """What dvc.yaml reads and does not make: the installed code, and the given targets."""
    code = [f"{CODE_FILE.as_posix()}:code"] if CODE_FILE.exists() else []
    if code or targets:
        dvc("repro", "--single-item", "--", *code, *targets)


def graph() -> Graph:
    """The stages of dvc.yaml. Those of other files are no part of a study."""
    lines = re.findall(r'^"?([^"\s;]+)"?(?: -> "?([^"\s;]+)"?)?;$', dvc("dag", "--dot"), re.M)
    own: Graph = {name: set() for line in lines for name in line if re.fullmatch(r"[\w@-]+", name)}
    for earlier, later in lines:
        if earlier in own and later in own:
            own[later].add(earlier)
    return own


def changes() -> dict[str, list[object]]:
    """How each stage differs from dvc.lock, if it does."""
    found: dict[str, list[object]] = json.loads(dvc("status", "--json"))
    return found


def turns_to(stage: str, line: str) -> bool:
    """Whether this line of `dvc repro` is its first about the stage."""
    openings = ("Running stage", "Stage", "ERROR: failed to reproduce")
    return line.startswith(tuple(f"{opening} '{stage}'" for opening in openings))


def skips(stage: str, line: str) -> bool:
    return line.startswith(f"Stage '{stage}' didn't change")


def reached(edges: Graph, start: set[str]) -> set[str]:
    found, frontier = set(start), set(start)
    while frontier := {other for name in frontier for other in edges[name]} - found:
        found |= frontier
    return found


def readers(upstream: Graph) -> Graph:
    """The graph reversed."""
    downstream: Graph = {name: set() for name in upstream}
    for name, sources in upstream.items():
        for source in sources:
            downstream[source].add(name)
    return downstream
