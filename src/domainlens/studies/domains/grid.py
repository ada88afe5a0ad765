"""The study's cells and models, and where their files lie."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

from domainlens.corpora.encoded.tokens import Tokens
from domainlens.settings import Seeds
from domainlens.studies.domains.settings import DomainStudy

DATA = Path("data/domains")
RAW, SPLITS, WORDS = DATA / "raw", DATA / "splits", DATA / "words"
TOKENIZER, TOKENS, TEST = DATA / "tokenizer", DATA / "tokens", DATA / "test"
REPORTS = Path("reports/domains")
BEHAVIOUR_TABLES = ("test_losses", "stitching", "overlaps", "separation", "pca", "examples", "seen")
# Added to a seed to get the second, unrelated start.
OTHER_START = 1_000_003


@dataclass(frozen=True)
class Cell:
    capacity: str
    data: str
    seed: str

    def under(self, root: str | Path) -> Path:
        return Path(root, self.capacity, self.data, self.seed)

    @property
    def activations(self) -> Path:
        return self.under("data/activations")

    @property
    def scores(self) -> Path:
        return self.under(DATA / "scores")

    @property
    def behaviour(self) -> Path:
        return self.under(DATA / "behaviour")


@dataclass(frozen=True)
class Model:
    """`mixed` and `other_seed` train on all domains; the other kinds on `domain` alone.

    `other_seed` has a start of its own. `ceiling` is the control again with another data order and
    other masks. `size_matched` is the control with as many documents as the mixed model.
    """

    cell: Cell
    kind: str
    domain: str | None = None

    @property
    def name(self) -> str:
        return f"{self.kind}_{self.domain}" if self.domain else self.kind

    @property
    def folder(self) -> Path:
        return self.cell.under("models/domains") / self.name

    @property
    def start(self) -> Path:
        name = "other" if self.kind == "other_seed" else "start"
        return initial(self.cell.capacity, self.cell.seed) / name

    def documents(self, study: DomainStudy) -> int:
        """Per domain that it trains on."""
        times = len(study.corpus.domains) if self.kind == "size_matched" else 1
        return study.data_sizes[self.cell.data] * times

    def domains(self, study: DomainStudy) -> list[str]:
        return [self.domain] if self.domain else sorted(study.corpus.domains)


def initial(capacity: str, seed: str) -> Path:
    return Path("models/initial", capacity, seed)


def untrained_pair(study: DomainStudy, cell: Cell) -> tuple[Path, Path]:
    folder = initial(cell.capacity, cell.seed)
    pretrained = study.capacities[cell.capacity].pretrained
    return folder / ("random" if pretrained else "start"), folder / "other"


def cells(study: DomainStudy) -> list[Cell]:
    more = study.more_seeds
    everywhere = product(study.capacities, study.data_sizes, study.seeds)
    return [
        Cell(*keys)
        for keys in (*everywhere, *product(more.capacities, more.data_sizes, more.seeds))
    ]


def seeds(study: DomainStudy, key: str) -> Seeds:
    return (study.seeds | study.more_seeds.seeds)[key]


def training_text(study: DomainStudy, model: Model) -> Tokens:
    files = (TOKENS / domain / "train.safetensors" for domain in model.domains(study))
    return Tokens.join([Tokens.load(file).first(model.documents(study)) for file in files])


def models(study: DomainStudy, cell: Cell) -> list[Model]:
    kinds = ["mixed", "control"] + [
        kind
        for kind, where in study.controls
        if cell.capacity in where.capacities and cell.data in where.data_sizes
    ]
    return [
        Model(cell, kind, domain)
        for kind in kinds
        for domain in ([None] if kind in ("mixed", "other_seed") else list(study.corpus.domains))
    ]


def model_folders(study: DomainStudy) -> list[Path]:
    return [model.folder for cell in cells(study) for model in models(study, cell)]
