"""The commands that work in a study repository."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from domainlens.cli.options import Json
from domainlens.cli.output import print_json, print_table

Targets = Annotated[list[str] | None, Argument(help="Stages, such as `domains`.")]


def preset(name: str) -> None:
    """Put a preset into params.yaml. Uncommitted edits are saved beside it."""
    from domainlens.pipeline.presets import apply_preset

    saved = apply_preset(name)
    print(f"params.yaml is now `{name}`" + (f"; your edits are in {saved}" if saved else ""))


def upgrade() -> None:
    """Bring a study repository up to the installed version, and say what would be retrained."""
    from domainlens.pipeline import upgrade as upgrading

    print(*upgrading.upgrade(), sep="\n")


def estimate(
    targets: Targets = None,
    jobs: Annotated[int | None, Option(min=1, help="As for `run`.")] = None,
    from_nothing: Annotated[
        bool, Option("--from-nothing", help="Count the stages that are built already too.")
    ] = False,
    exactly: Annotated[bool, Option(hidden=True, help="The targets are all that runs.")] = False,
    as_json: Json = False,
) -> None:
    """The models, tokens, disk and time that `run` would need on this hardware."""
    from domainlens.params import load_params
    from domainlens.pipeline.plan import stages_to_run
    from domainlens.pipeline.slots import slots

    params, named = load_params(), targets or []
    shares = slots(params.launcher, jobs)
    stages = set(named) if exactly else stages_to_run(params, named, from_nothing)
    os.environ.update(shares[0])  # before torch reads it
    from domainlens.pipeline.estimate import estimate_work

    found = estimate_work(params, stages, len(shares))
    print_json(found) if as_json else print(found["summary"])


def run(
    targets: Targets = None,
    jobs: Annotated[int | None, Option(min=1, help="By default one per core or GPU.")] = None,
    estimate: Annotated[bool, Option(help="Measure first how long training will take.")] = True,
) -> None:
    """`dvc repro`, with independent stages side by side."""
    from domainlens.pipeline.scheduler import run_pipeline

    run_pipeline(targets or [], jobs, estimate)


def sync(
    all_revisions: Annotated[
        bool, Option("--all-revisions", help="Also every commit and DVC experiment.")
    ] = False,
) -> None:
    """Bring MLflow up to date from the files."""
    from domainlens.params import load_params
    from domainlens.tracking import mirror

    print(mirror.sync(load_params(), all_revisions))


def ui(port: Annotated[int, Option(min=1, max=65535)] = 5000) -> None:
    """Sync, print links to each study's runs, and serve MLflow on this machine alone."""
    from domainlens.params import load_params
    from domainlens.tracking.serving import serve

    serve(load_params(), port)


def diff(
    versions: Annotated[
        list[str], Argument(help="Git revisions, DVC experiments, MLflow run ids or `workspace`.")
    ],
    out: Path = Path("reports/diff.html"),
    as_json: Json = False,
) -> None:
    """Write a page that compares each later version with the first, or one with the workspace."""
    from domainlens.tracking.diff import find_version
    from domainlens.tracking.diff_page import write_diff

    names = versions if len(versions) > 1 else [*versions, "workspace"]
    changes = write_diff(list(map(find_version, names)), out)
    if as_json:
        print_json(changes)
    for change in () if as_json else changes:
        beyond = sum(row["beyond_interval"] for row in change["scores"])
        print(f"{change['study']}: {change['from']} -> {change['to']}")
        print_table(change["parameters"], ["name", "before", "after"])
        print(f"{len(change['losses'])} losses and {len(change['scores'])} scores moved, ", end="")
        print(f"{beyond} scores beyond their interval\n")
    print(f"Wrote {out}", file=sys.stderr)
