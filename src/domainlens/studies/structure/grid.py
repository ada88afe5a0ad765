"""The study's models, and where their files lie."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from domainlens.files import read_json
from domainlens.studies.structure.settings import StructureStudy

DATA = Path("data/structure")
TEXT, SHARED, TAGS = DATA / "text", DATA / "shared.safetensors", DATA / "tags"
ARTICLES, VOCABULARY = DATA / "articles.json", DATA / "vocabulary.json"
REPORTS = Path("reports/structure")


@dataclass(frozen=True)
class Model:
    """`lm`, its twin `other_seed`, a task's `tagger`, or that tagger's `shuffled` twin."""

    seed: str
    kind: str
    task: str | None = None

    @property
    def name(self) -> str:
        return f"{self.kind}_{self.task}" if self.task else self.kind

    @property
    def folder(self) -> Path:
        return Path("models/structure", self.seed, self.name)

    @property
    def record(self) -> Any:
        return read_json(self.folder / "run.json")

    @property
    def finished(self) -> float | str:
        """The checkpoint that stands for it. A shuffled twin has had its tagger's updates."""
        if self.kind == "shuffled":
            return float(replace(self, kind="tagger").record["best_epoch"])
        return "best"


def models(study: StructureStudy, seed: str) -> list[Model]:
    taggers = [Model(seed, kind, task) for task in study.tasks for kind in ("tagger", "shuffled")]
    return [Model(seed, "lm"), Model(seed, "other_seed"), *taggers]


def model_folders(study: StructureStudy) -> list[Path]:
    return [model.folder for seed in study.seeds for model in models(study, seed)]


def context(study: StructureStudy) -> int | None:
    """How far back the language model sees, if it is a Transformer."""
    return None if study.model.architecture == "lstm" else study.language_model.steps


def layer_names(study: StructureStudy) -> list[str]:
    kind = "LSTM" if study.model.architecture == "lstm" else "layer"
    return ["embedding", *(f"{kind} {number + 1}" for number in range(study.model.layers))]


def at_the_end(scores: Any) -> Any:
    """The rows of a table of scores that are about each seed's finished language model."""
    return scores[scores["epoch"] == scores.groupby("seed")["epoch"].transform("max")]
