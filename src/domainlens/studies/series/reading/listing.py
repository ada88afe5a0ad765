"""The checkpoints that some names stand for, in the order of their steps. It loads no torch."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from domainlens.errors import InputError
from domainlens.files import read_json

MODEL_FILES = ("config.json", "adapter_config.json")
NUMBERED = re.compile(
    r"(?:^|(?<![a-z])(?:global_?step|steps?|checkpoint|ckpt|iter|iteration|epoch)[-_=]?)"
    r"(\d+)(k?)(?![a-z\d]|\.\d)",
    re.IGNORECASE,
)
MOST_CHECKPOINTS = 2000


@dataclass(frozen=True)
class Listed:
    step: int  # -1 until it is known
    checkpoint: str  # its name in tables
    source: str
    name: str  # as `Checkpoint.named` takes it
    on_hub: bool = False


def list_checkpoints(
    sources: Sequence[str], revisions: Sequence[str], root: Path, known: Sequence[str] = ()
) -> list[Listed]:
    """Paths start from `root`. A source in `known` may have gone, since it is stored."""
    if revisions and (len(sources) > 1 or (root / sources[0]).is_dir() or "@" in sources[0]):
        raise InputError("revisions belong to one model on the hub; give its name alone")
    listed = []
    for source in sources:
        path = root / Path(source).expanduser()
        if path.is_dir():
            listed += _in_folder(path, source)
        elif source in known:
            continue
        elif path.exists() or source.startswith((".", "/", "~")):
            raise InputError(f"'{source}' is no folder; give a training's folder or a checkpoint")
        else:
            for name in [f"{source}@{revision}" for revision in revisions] or [source]:
                label = name.partition("@")[2] or name
                listed.append(Listed(_number(label), label, source, name, on_hub=True))
    if len(listed) > MOST_CHECKPOINTS:
        raise InputError(f"{len(listed):,} checkpoints are over {MOST_CHECKPOINTS:,}; list fewer")
    if not listed and not known:
        raise InputError("the series has no checkpoints; give some")
    return _in_order(listed)


def _in_folder(folder: Path, source: str) -> list[Listed]:
    inside = [
        child for child in sorted(folder.iterdir()) if child.is_dir() and _number(child.name) >= 0
    ]
    is_model = any((folder / name).exists() for name in MODEL_FILES)
    # A Trainer's folder may hold the final model too, and a checkpoint may hold DeepSpeed's state.
    if is_model:
        inside = [child for child in inside if child.name.startswith("checkpoint")]
    return [
        Listed(_saved_step(path), path.resolve().name, source, str(path))
        for path in inside or [folder]
    ]


def _saved_step(folder: Path) -> int:
    with suppress(OSError, ValueError, KeyError, TypeError):  # none, or half written
        return int(read_json(folder / "trainer_state.json")["global_step"])
    return _number(folder.resolve().name)


def _number(name: str) -> int:
    found = NUMBERED.findall(name)
    return int(found[-1][0]) * (1000 if found[-1][1] else 1) if found else -1


def _in_order(listed: list[Listed]) -> list[Listed]:
    """One without a step, such as a base model, comes one step after all that are listed before."""
    numbered: dict[int, Listed] = {}
    for entry in listed:
        step = entry.step if entry.step >= 0 else max(numbered, default=-1) + 1
        if (other := numbered.get(step)) and other.name != entry.name:
            raise InputError(
                f"'{other.name}' and '{entry.name}' are both step {step:,}; give one training at a "
                "time, or rename one"
            )
        numbered[step] = replace(entry, step=step)
    return [numbered[step] for step in sorted(numbered)]
