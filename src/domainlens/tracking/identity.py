"""Which study this is, and which working copy of it."""

import secrets
from dataclasses import asdict, dataclass
from pathlib import Path

from domainlens.files import (
    fingerprint,
    read_json,
    repository_root,
    write_json,
    write_text,
)
from domainlens.tracking.revisions import first_commit

STUDY_FILE = ".study-id"  # git versions it, so clones share it
COPY_FILE = ".study-copy"  # git ignores it


def new_identity() -> str:
    return secrets.token_hex(10)


def study_identity() -> str:
    """Made on first use, from the first commit, so that clones that lack one agree on it."""
    file = repository_root() / STUDY_FILE
    if not file.exists():
        commit = first_commit()
        write_text(file, f"{fingerprint(commit) if commit else new_identity()}\n")
    return file.read_text(encoding="utf-8").strip()


@dataclass(frozen=True)
class WorkingCopy:
    name: str
    # mlflow.db is copied with the folder, and goes on knowing it by this name.
    first_name: str
    folder: str


def _working_copy_in(folder: Path) -> WorkingCopy | None:
    try:
        return WorkingCopy(**read_json(folder / COPY_FILE))
    except (OSError, ValueError, TypeError):
        return None


def working_copy() -> WorkingCopy:
    """A folder that was moved keeps its name. One that was copied gets a new one."""
    root, name = repository_root(), secrets.token_hex(4)
    saved = _working_copy_in(root)
    if saved and Path(saved.folder).resolve() == root:
        return saved
    if saved and _working_copy_in(Path(saved.folder)) != saved:
        name = saved.name
    found = WorkingCopy(name, saved.first_name if saved else name, str(root))
    write_json(root / COPY_FILE, asdict(found))
    return found
