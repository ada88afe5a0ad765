"""What dvc.yaml says that each stage reads and writes, filled in from params.yaml."""

import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

from domainlens.params import PARAMS
from domainlens.settings import look_up, read_yaml

DEFINITION = Path("dvc.yaml")
OUTPUTS = ("outs", "metrics", "plots")
VARIABLE = re.compile(r"\$\{(.+?)\}")


class Declarations:
    def __init__(self) -> None:
        self.values: dict[str, Any] = read_yaml(PARAMS)
        self.stages: dict[str, Any] = read_yaml(DEFINITION)["stages"]

    def entries(self, stage: str, *sections: str) -> list[str]:
        """As they are written."""
        found = (entry for name in sections for entry in self.stages[stage].get(name, ()))
        return [entry if isinstance(entry, str) else next(iter(entry)) for entry in found]

    def lasting(self, stage: str) -> list[str]:
        """The outputs that the stage adds to, run after run."""
        marked = (entry for entry in self.stages[stage].get("outs", ()) if isinstance(entry, dict))
        return [name for entry in marked for name, flags in entry.items() if flags.get("persist")]

    def filled(self, entry: str, item: dict[str, Any] | None = None) -> str:
        values = self.values | {"item": item}
        return VARIABLE.sub(lambda found: str(look_up(values, found[1])), entry)

    def item(self, stage: str, keys: tuple[str, ...]) -> dict[str, str]:
        return dict(zip(self.stages[stage].get("matrix", ()), keys, strict=True))

    def items(self, stage: str) -> Iterator[dict[str, Any]]:
        """Each cell of the stage's matrix. Over a mapping it takes the keys."""
        matrix = self.stages[stage].get("matrix", {})
        axes = (
            look_up(self.values, axis[2:-1]) if isinstance(axis, str) else axis
            for axis in matrix.values()
        )
        return (dict(zip(matrix, keys, strict=True)) for keys in product(*axes))

    def writers(self, folder: str) -> list[str]:
        """The stages that can have an output in the folder, or around it."""
        return [
            stage
            for stage in self.stages
            if any(_overlap(entry, folder) for entry in self.entries(stage, *OUTPUTS))
        ]


def _overlap(entry: str, folder: str) -> bool:
    """Whether two entries can lead to one file. A variable stands for any name."""
    pairs = zip(Path(entry).parts, Path(folder).parts, strict=False)
    same = all(one == other or "${" in one + other for one, other in pairs)
    return same and not entry.startswith("${")
