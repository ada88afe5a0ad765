"""Finds a stage's function, and sees that it leaves whole outputs or none."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec

from domainlens.errors import InputError
from domainlens.files import apply_umask
from domainlens.params import check_params
from domainlens.stages.declarations import Declarations
from domainlens.stages.launch import launch
from domainlens.stages.links import list_links
from domainlens.stages.orphans import retire_orphans
from domainlens.stages.preflight import check_combinations
from domainlens.stages.stage import Stage
from domainlens.studies import known_studies
from domainlens.studies.study import Stages
from domainlens.tracking.connection import SYNC_FOLLOWS
from domainlens.tracking.figures import seal_figures

SHARED = tuple(Stages(f"domainlens.stages.{name}", (name,)) for name in ("report", "sync"))


def known_stages() -> dict[str, tuple[str | None, Stages]]:
    """Each stage's study, if it has one, and its code."""
    groups = {None: SHARED} | {name: study.stages for name, study in known_studies().items()}
    return {
        name: (study, group)
        for study, listed in groups.items()
        for group in listed
        for name in group.names
    }


def run_stage(name: str, *keys: str) -> None:
    if name not in known_stages():
        raise InputError(f"there is no stage '{name}'; run `domainlens upgrade` to renew dvc.yaml")
    study, code = known_stages()[name]
    declared, leader = Declarations(), os.environ.get("RANK", "0") == "0"
    check_params(declared.values)
    if leader:
        retire_orphans(declared, name, declared.item(name, keys))
        if list_links(declared, name):
            declared = Declarations()
    stage = Stage(name, keys, study, declared)
    try:
        check_combinations(stage.params)
        if not launch(stage.params.launcher, code.work):
            getattr(import_module(code.module), name)(stage, *keys)
        stage.check_unchanged()
        for output in stage.outputs if leader else ():
            apply_umask(output)
        if name == study:
            seal_figures(study)
    except BaseException:
        if leader:
            stage.discard_outputs()
        raise
    if name == study and SYNC_FOLLOWS not in os.environ and find_spec("mlflow"):
        _sync_after(stage)


def _sync_after(stage: Stage) -> None:
    """`dvc repro STUDY` ends with the stage of that name, and never reaches the stage `sync`."""
    from domainlens.stages.sync import sync

    try:
        sync(stage)
    except (InputError, OSError) as error:
        print(f"The report is built, but not logged: {error}", file=sys.stderr)


def trains(address: str) -> bool:
    """Whether a stage such as `train_mixed@small-less-s1` trains a model."""
    found = known_stages().get(address.partition("@")[0])
    return bool(found and found[1].work == "training")


def study_of(address: str) -> str | None:
    found = known_stages().get(address.partition("@")[0])
    return found[0] if found else None
