"""A new study repository. Run as a module, this is the stage that copies the installed code."""

import re
import shutil
import sys
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import Any

from domainlens.errors import InputError, short_errors
from domainlens.files import write_text
from domainlens.params import Params, check_params
from domainlens.pipeline import dvc
from domainlens.pipeline.copies import COPY_FILE, copy_stages, start_copy
from domainlens.pipeline.definition import require_current_layout
from domainlens.pipeline.own_data import (
    has_links,
    holds_files,
    is_inside,
    kept_by_git,
    own_data,
    take_from_git,
    version_own_data,
)
from domainlens.pipeline.presets import as_text, editable, preset_text
from domainlens.pipeline.template import PACKAGE, template_files
from domainlens.settings import look_up, parse_yaml
from domainlens.tracking.identity import STUDY_FILE, new_identity
from domainlens.tracking.revisions import git, is_ignored

# Changes a preset's values in place, and returns remarks for the user.
Adapt = Callable[[Any], list[str]]


def create(folder: Path, preset: str, adapt: Adapt | None = None) -> str:
    """Returns what to tell the user."""
    names = [*template_files(()), "params.yaml", "src/domainlens", STUDY_FILE, str(COPY_FILE)]
    if taken := [name for name in names if (folder / name).exists()]:
        raise InputError(f"{folder} already has {', '.join(taken)}; choose another folder")
    if not shutil.which("git"):
        raise InputError("git is not on PATH; install it")
    values = editable(params := preset_text(preset))
    remarks, copies = [], {}
    if adapt:
        remarks = adapt(values)
        copies = _plan_copies(folder, values)
        params = as_text(values)
    checked = check_params(parse_yaml(params))
    files = template_files(checked.studies)
    files |= {"params.yaml": params, STUDY_FILE: f"{new_identity()}\n"}
    if copies:
        files[COPY_FILE.as_posix()] = copy_stages(list(copies))
        files[".gitignore"] += "".join(map(_ignoring, filter(is_inside, copies.values())))
    for name, text in files.items():
        write_text(folder / name, text)
    with chdir(folder):
        if (fresh := not Path(".git").exists()) and git("init", "--quiet") is None:
            raise InputError(f"git could not make a repository in {folder}; run `git init` there")
        remarks += _take_own_data(checked, copies)
        if fresh and not _commit(list(files)):
            remarks.append("Git has no user name yet. Set one and commit: the diffs need a commit.")
    return "\n".join(
        [*remarks, f"Made {folder}. Go there and run `domainlens run` or `dvc repro`."]
    )


def _plan_copies(folder: Path, values: Any) -> dict[Path, Path]:
    """The original of each copy that the study needs. `values` then names the copies."""
    copies = {}
    for study, data in own_data(check_params(parse_yaml(as_text(values)))):
        path = folder.resolve() / data.path
        if not data.home or not holds_files(path) or data.path.is_relative_to(data.home):
            continue
        if not is_inside(data.path) or has_links(path):
            copies[copy := data.home / path.name] = data.path
            parent, _, key = f"{study}.{data.param}".rpartition(".")
            look_up(values, parent)[key] = copy.as_posix()
    return copies


def _ignoring(path: Path) -> str:
    """The line of .gitignore for this very path."""
    return "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path.as_posix()) + "\n"


def _take_own_data(params: Params, copies: dict[Path, Path]) -> list[str]:
    remarks = []
    for copy, original in copies.items():
        start_copy(original, copy)
        remarks.append(
            f"Copied {original} to {copy}, which DVC versions and git ignores. On this machine "
            "each run brings in what has changed in the original."
        )
    for path in [*copies.values(), *(data.path for _, data in own_data(params))]:
        if is_inside(path) and kept_by_git(path):
            remarks.append(take_from_git(path))
    if targets := version_own_data(params):
        dvc.dvc("repro", "--single-item", "--", *targets)
    return remarks


def _commit(names: list[str]) -> bool:
    """Ours and DVC's pointers, and nothing else that the folder held."""
    pointers = [file for file in Path().rglob("*.dvc") if file.is_file()]
    ignoring = [file.with_name(".gitignore") for file in pointers]
    made = [*map(Path, names), *pointers, *ignoring, COPY_FILE.with_suffix(".lock")]
    wanted = [str(path) for path in made if path.exists() and not is_ignored(path)]
    git("--literal-pathspecs", "add", "--", *wanted)
    return git("commit", "--quiet", "--message", "Start a domainlens study") is not None


if __name__ == "__main__":
    with short_errors():
        require_current_layout(Path("../dvc.yaml"))
        unneeded = shutil.ignore_patterns("__pycache__", "template")
        shutil.copytree(PACKAGE, sys.argv[1], ignore=unneeded, copy_function=shutil.copyfile)
