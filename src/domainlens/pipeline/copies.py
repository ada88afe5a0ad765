"""The study's copy of data that lies elsewhere or behind links, which no clone could reach.

Run as a module, this is the stage that brings changes of the original into the copy. Where there
is no original, as in a clone, the copy is what `dvc pull` gave.
"""

import json
import shlex
import shutil
import sys
from pathlib import Path

from domainlens.errors import InputError, short_errors
from domainlens.files import read_json, replacing, retire, visible_under, write_json
from domainlens.settings import read_yaml

COPY_FILE = Path("data/dvc.yaml")
HEADING = """\
# DVC versions these copies. Where the original is at hand, each run brings its changes in.
stages:
"""
STAGE = """\
  {name}:
    cmd: {command}
    wdir: ..
    always_changed: true
    outs:
      - {copy}: {{persist: true}}
"""


def copy_stages(copies: list[Path]) -> str:
    """The text of data/dvc.yaml."""
    module = ["python", "-P", "-m", "domainlens.pipeline.copies"]
    return HEADING + "".join(
        STAGE.format(
            name=copy.parent.name,
            command=json.dumps(shlex.join([*module, copy.as_posix()]), ensure_ascii=False),
            copy=json.dumps(copy.as_posix(), ensure_ascii=False),
        )
        for copy in copies
    )


def known_copies() -> dict[Path, str]:
    """Each copy's stage."""
    stages = read_yaml(COPY_FILE).get("stages", {}) if COPY_FILE.exists() else {}
    return {
        Path(next(iter(stage["outs"][0]))): f"{COPY_FILE.as_posix()}:{name}"
        for name, stage in stages.items()
        if "domainlens.pipeline.copies" in stage.get("cmd", "")
    }


def origin_file(copy: Path) -> Path:
    """Git ignores it, so the original's path stays on this machine."""
    return copy.with_name(f".{copy.name}.origin")


def start_copy(original: Path, copy: Path) -> None:
    write_json(origin_file(copy), {"path": str(original), "files": {}})
    refresh_copy(copy)


def refresh_copy(copy: Path) -> None:
    """Only what changed in the original is copied, so an edit of the copy holds too."""
    if origin_file(copy).exists():
        origin = read_json(origin_file(copy))
        original, copied = Path(origin["path"]), origin["files"] if copy.exists() else {}
        files = (path for path in [original, *visible_under(original)] if path.is_file())
        now = {str(file.relative_to(original)): _signature(file) for file in files}
        for name in sorted(now | copied) if now else ():
            was, target = copied.get(name, {}), copy / name
            if now.get(name) == was.get("original"):
                continue
            if target.exists() and _signature(target) != was.get("copy"):
                print(f"{target} was edited too, and is kept as {retire(target)}")
            if name in now:
                with replacing(target) as temporary:
                    shutil.copyfile(original / name, temporary)
                copied[name] = {"original": now[name], "copy": _signature(target)}
            else:
                target.unlink(missing_ok=True)
                del copied[name]
        write_json(origin_file(copy), origin | {"files": copied})
    if not copy.exists():
        raise InputError(f"{copy} is missing; fetch it with `dvc pull`")


def _signature(file: Path) -> list[int]:
    status = file.stat()
    return [status.st_size, status.st_mtime_ns]


if __name__ == "__main__":
    with short_errors():
        refresh_copy(Path(sys.argv[1]))
