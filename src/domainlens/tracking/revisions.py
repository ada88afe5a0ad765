"""Git commits and DVC experiments, and the files in them."""

import os
import subprocess
from pathlib import Path

EXPERIMENTS = "refs/exps"


def git(*arguments: str) -> bytes | None:
    """The command's output, or None if it fails."""
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, check=False)
    except FileNotFoundError:  # as on a compute node
        return None
    return None if done.returncode else done.stdout


def _lines(*arguments: str) -> list[str]:
    return (git(*arguments) or b"").decode().splitlines()


def head_commit() -> str:
    return commit_of("HEAD") or ""


def experiments() -> list[tuple[str, str]]:
    """The name and commit of each DVC experiment, oldest first."""
    listed = _lines(
        "for-each-ref", "--sort=committerdate", "--format=%(refname) %(objectname)", EXPERIMENTS
    )
    # Finished experiments are refs/exps/ab/cdef.../name; DVC's queue keeps other refs there.
    parts = ((ref.split("/"), commit) for ref, commit in map(str.split, listed))
    return [("/".join(ref[4:]), commit) for ref, commit in parts if len(ref[2]) == 2 and ref[4:]]


def commit_of(name: str) -> str | None:
    found = _lines("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
    return found[0] if found else dict(experiments()).get(name)


def commits_with_results() -> list[str]:
    """Every commit that changed a report, and every experiment, oldest first."""
    commits = _lines("rev-list", "--reverse", "--branches", "--tags", "HEAD", "--", "reports")
    return list(dict.fromkeys([*commits, *(commit for _, commit in experiments())]))


def file_at(commit: str, path: str) -> bytes | None:
    return git("show", f"{commit}:./{path}")


def first_commit() -> str | None:
    return next(iter(_lines("rev-list", "--max-parents=0", "--first-parent", "HEAD")), None)


def tracked_files(path: Path) -> list[str]:
    listed = git("--literal-pathspecs", "ls-files", "-z", "--", str(path)) or b""
    return os.fsdecode(listed).split("\0")[:-1]


def is_ignored(path: Path) -> bool:
    return git("check-ignore", "--quiet", "--", str(path)) is not None
