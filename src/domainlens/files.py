"""Small helpers for files that must be whole or absent."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any


def repository_root() -> Path:
    """The live repository, also from inside the temporary copy of `dvc exp run --temp`."""
    return Path(os.environ.get("DVC_ROOT", ".")).resolve()


def scratch(name: str) -> Path:
    """A folder for state that neither git nor DVC tracks."""
    folder = repository_root() / ".domainlens" / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@cache
def _umask() -> int:
    os.umask(mask := os.umask(0o077))
    return mask


def apply_umask(path: Path) -> None:
    """The safetensors library writes files that their owner alone can read."""
    for file in (path, *path.rglob("*.safetensors")):
        if file.suffix == ".safetensors" and file.is_file():
            with suppress(PermissionError):  # a file system without modes
                file.chmod(0o666 & ~_umask())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield temporary
        apply_umask(temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def file_digest(path: Path, algorithm: Any) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def file_sha256(path: Path) -> str:
    return file_digest(path, "sha256")


def fingerprint(*values: Any) -> str:
    """A short, stable key for JSON-like values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:20]


def keep_copy(path: Path) -> Path:
    """Copy a file to the first free name of NAME.1, NAME.2 and so on."""
    copy = next(copy for n in count(1) if not (copy := Path(f"{path}.{n}")).exists())
    shutil.copyfile(path, copy)
    return copy


def retire(path: Path) -> Path:
    """Move a file or folder of the repository out of the way. Returns where it lies now."""
    place = scratch("retired") / f"{time.strftime('%Y-%m-%d_%H%M%S')}_{os.getpid()}" / path
    place.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileNotFoundError):  # a stage beside this one was first
        shutil.move(path, place)
    return place


def visible_under(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """All that is in a folder and not hidden, through links but not around their circles."""
    if folder.is_dir() and (real := folder.resolve()) not in above:
        for child in sorted(folder.iterdir()):
            if not child.name.startswith("."):
                yield child
                yield from visible_under(child, above | {real})
