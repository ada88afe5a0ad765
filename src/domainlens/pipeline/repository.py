"""A new study repository. Run as a module, this is the stage that copies the installed code."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from domainlens.errors import InputError, short_errors
from domainlens.files import write_text
from domainlens.params import check_params
from domainlens.pipeline.definition import require_current_layout
from domainlens.pipeline.presets import as_text, editable, preset_text
from domainlens.pipeline.template import PACKAGE, template_files
from domainlens.settings import parse_yaml
from domainlens.tracking.revisions import git

# Changes a preset's values in place, and returns remarks for the user.
Adapt = Callable[[Any], list[str]]


def create(folder: Path, preset: str, adapt: Adapt | None = None) -> str:
    """Returns what to tell the user."""
    names = [*template_files(()), "params.yaml", "src/domainlens"]
    if taken := [name for name in names if (folder / name).exists()]:
        raise InputError(f"{folder} already has {', '.join(taken)}; choose another folder")
    if not shutil.which("git"):
        raise InputError("git is not on PATH; install it")
    params, remarks = preset_text(preset), list[str]()
    if adapt:
        remarks = adapt(values := editable(params))
        params = as_text(values)
    files = template_files(check_params(parse_yaml(params)).studies) | {"params.yaml": params}
    for name, text in files.items():
        write_text(folder / name, text)
    here = ("-C", str(folder))
    if not (folder / ".git").exists():
        if git(*here, "init", "--quiet") is None:
            raise InputError(f"git could not make a repository in {folder}; run `git init` there")
        git(*here, "add", "--", *files)
        if git(*here, "commit", "--quiet", "--message", "Start a domainlens study") is None:
            remarks.append("Git has no user name yet. Set one and commit: the diffs need a commit.")
    return "\n".join(
        [*remarks, f"Made {folder}. Go there and run `domainlens run` or `dvc repro`."]
    )


if __name__ == "__main__":
    with short_errors():
        require_current_layout(Path("../dvc.yaml"))
    unneeded = shutil.ignore_patterns("__pycache__", "template")
    shutil.copytree(PACKAGE, sys.argv[1], ignore=unneeded, copy_function=shutil.copyfile)
