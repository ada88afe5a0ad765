"""A new study repository, with this project's own pipeline definition."""

import shutil
import sys
from pathlib import Path

from domainlens.config import Columns
from domainlens.errors import InputError
from domainlens.files import write_text
from domainlens.pipeline.fitting import fit_to_corpus
from domainlens.pipeline.presets import PACKAGE, TEMPLATE, preset_text
from domainlens.reporting.revisions import git

SHARED_FILES = ("dvc.yaml", ".dvcignore", ".gitignore", ".dvc/config")
OWN_FOLDERS = ("data/corpus", "data/tagged", "models/pretrained")
CODE_STAGE = """\
# The stages in ../dvc.yaml depend on src/domainlens. Here that is a copy of the installed package,
# so that an upgrade reruns exactly the stages whose code it changes.
stages:
  code:
    cmd: python -P -m domainlens.pipeline.repository domainlens
    always_changed: true
    outs:
      - domainlens
"""


def create(folder: Path, preset: str, corpus: Path | None, read: Columns) -> str:
    """Returns what to tell the user."""
    files = {name: (TEMPLATE / name).read_text(encoding="utf-8") for name in SHARED_FILES}
    files |= {"params.yaml": preset_text(preset), "src/dvc.yaml": CODE_STAGE}
    files |= {"src/.gitignore": "/domainlens\n"} | {f"{name}/.gitkeep": "" for name in OWN_FOLDERS}
    if taken := [name for name in [*files, "src/domainlens"] if (folder / name).exists()]:
        raise InputError(f"{folder} already has {', '.join(taken)}; choose another folder")
    if not shutil.which("git"):
        raise InputError("git is not on PATH; install it")
    remarks: list[str] = []
    if corpus:
        files["params.yaml"], remarks = fit_to_corpus(files["params.yaml"], corpus, folder, read)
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
    unneeded = shutil.ignore_patterns("__pycache__", "template")
    shutil.copytree(PACKAGE, sys.argv[1], ignore=unneeded, copy_function=shutil.copyfile)
