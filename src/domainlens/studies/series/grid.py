"""Where the study's files lie, and the record of which checkpoints it holds."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from domainlens.files import read_json, write_json

TEXT, STATES = Path("data/series/text.json"), Path("data/series/states")
REPORTS = Path("reports/series")
COMMITS = REPORTS / "commits.json"
# Within a folder of states.
MANIFEST, DOCUMENTS, UNTRAINED = "series.json", "documents.json", "untrained"


@dataclass(frozen=True)
class Step:
    step: int
    checkpoint: str  # its name in tables
    source: str  # the entry of `sources` that it came from
    digest: str  # of its weights, or its commit on the hub

    def under(self, folder: Path) -> Path:
        return folder / f"step_{self.step}"


@dataclass
class Manifest:
    key: str = ""  # of the text and the options that it was read with
    code: str = ""
    shape: list[Any] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    left_out: list[dict[str, str]] = field(default_factory=list)

    @classmethod
    def load(cls, folder: Path) -> Self:
        if not (folder / MANIFEST).exists():
            return cls()
        saved = read_json(folder / MANIFEST)
        return cls(**saved | {"steps": [Step(**step) for step in saved["steps"]]})

    def save(self, folder: Path) -> None:
        self.steps.sort(key=lambda step: step.step)
        write_json(folder / MANIFEST, asdict(self))
