"""The types of params.yaml. Every stage checks the whole file before it does any work."""

import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    ValidationError,
    model_validator,
)
from ruamel.yaml import YAML, YAMLError

from domainlens.errors import InputError

# Keys become stage names, paths and shell words; what people read goes into `label`.
Key = Annotated[str, StringConstraints(pattern=r"^[a-z0-9_]+$")]
Share = Annotated[float, Field(ge=0, lt=1)]
Measure = Literal["svcca", "pwcca", "cka", "procrustes"]
Precision = Literal["auto", "fp32", "bf16"]


def _check_keep(keep: int | float) -> int | float:
    _require(
        keep >= 1 if isinstance(keep, int) else 0 < keep <= 1,
        "give a share of variance in (0, 1] or a whole number of directions",
    )
    return keep


def _check_svcca(measures: list[Measure]) -> list[Measure]:
    _require("svcca" in measures, "include svcca, which the verdicts rest on")
    return measures


Keep = Annotated[int | float, AfterValidator(_check_keep)]
Measures = Annotated[list[Measure], AfterValidator(_check_svcca)]


def _require(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _name_misspelt_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                close = difflib.get_close_matches(str(key), cls.model_fields, n=1)
                cure = f"did you mean '{close[0]}'?" if close else "the keys are "
                raise ValueError(
                    f"unknown key '{key}'; {cure}{'' if close else ', '.join(cls.model_fields)}"
                )
        return values


class Launcher(Section):
    kind: Literal["local", "accelerate", "slurm"]
    processes: PositiveInt
    options: list[str]


class Download(Section):
    url: Annotated[str, StringConstraints(pattern=r"^https?://")]
    sha256: Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{64}$")] | None = None


class Seeds(Section):
    init: NonNegativeInt
    order: NonNegativeInt


class Domain(Section):
    label: str
    match: list[str] | None = None

    @property
    def names(self) -> list[str]:
        return self.match or [self.label]


class KeyTable(Section):
    file: str
    key: str
    domain: str


class Columns(Section):
    """How to read a corpus. What is left out is found from the files."""

    text: list[str] | None = None
    domain: str | None = None
    mapping: KeyTable | None = None
    per: Literal["line", "file"] | None = None
    quoting: bool = True


class Corpus(Section):
    source: Literal["newsgroups", "files", "huggingface", "synthetic"]
    path: str
    files: list[str | Download]
    read: Columns
    sample: PositiveInt
    seed: NonNegativeInt
    domains: Annotated[dict[Key, Domain], Field(min_length=2)]


class Split(Section):
    train: PositiveInt
    validation: PositiveInt
    test: PositiveInt
    passage_words: PositiveInt
    overlap_words: PositiveInt
    placebo: bool
    seed: NonNegativeInt


class Words(Section):
    min_documents: PositiveInt
    max_elsewhere: NonNegativeInt


class Tokenizer(Section):
    name: str | None
    vocabulary: PositiveInt
    whole_words: NonNegativeInt
    special_tokens: bool


class Bert(Section):
    layers: PositiveInt
    heads: PositiveInt
    max_length: Annotated[int, Field(ge=4)]
    dropout: Share
    init_scale: PositiveFloat


class Capacity(Section):
    width: PositiveInt
    feed_forward: PositiveInt
    pretrained: str | None = None


class BertTraining(Section):
    epochs: PositiveInt
    patience: PositiveInt
    checkpoints: list[NonNegativeInt]
    batch_size: PositiveInt
    first_lengths: list[Annotated[int, Field(ge=3)]]
    mask_share: Annotated[float, Field(gt=0, lt=1)]
    learning_rate: PositiveFloat
    warmup_share: Share
    adam_beta2: Share
    weight_decay: NonNegativeFloat
    clip: PositiveFloat | None
    precision: Precision


class Cells(Section):
    capacities: list[Key]
    data_sizes: list[Key]


class Controls(Section):
    other_seed: Cells
    ceiling: Cells
    size_matched: Cells


class Reading(Section):
    mask_share: Share
    special_tokens: bool


class Activations(Section):
    layers: Annotated[list[int], Field(min_length=1)]
    dtype: Literal["float16", "float32"]


class DomainScores(Section):
    keep: Keep | dict[Key, Keep]
    measures: Measures
    epoch_measures: Measures


class DomainStudy(Section):
    corpus: Corpus
    split: Split
    words: Words
    tokenizer: Tokenizer
    max_pieces: PositiveInt
    model: Bert
    capacities: Annotated[dict[Key, Capacity], Field(min_length=1)]
    data_sizes: Annotated[dict[Key, PositiveInt], Field(min_length=1)]
    seeds: Annotated[dict[Key, Seeds], Field(min_length=1)]
    training: BertTraining
    controls: Controls
    reading: Reading
    activations: Activations
    scores: DomainScores

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        model, training = self.model, self.training
        for key, capacity in self.capacities.items():
            _require(
                capacity.width % model.heads == 0,
                f"capacities.{key}.width is {capacity.width}, which {model.heads} heads do not "
                "divide; change the width or model.heads",
            )
            _require(
                not isinstance(self.scores.keep, dict) or key in self.scores.keep,
                f"scores.keep has no entry for the capacity '{key}'; add one",
            )
        for name, cells in self.controls:
            for axis, keys in cells:
                unknown = [key for key in keys if key not in getattr(self, axis)]
                _require(not unknown, f"controls.{name}.{axis} names {unknown}, not in {axis}")
        for setting, documents in self.documents_needed().items():
            _require(
                documents <= self.split.train,
                f"{setting} needs {documents} documents per domain, but split.train is "
                f"{self.split.train}; lower the first or raise the second",
            )
        _require(
            all(-model.layers - 1 <= layer <= model.layers for layer in self.activations.layers),
            f"activations.layers must lie in 0 to {model.layers}, or count back from -1",
        )
        _require(
            max(training.checkpoints, default=0) <= training.epochs,
            f"training.checkpoints goes past training.epochs ({training.epochs}); shorten it",
        )
        _require(
            len(training.first_lengths) < training.epochs
            and max(training.first_lengths, default=0) <= model.max_length,
            "training.first_lengths must end before the last epoch and not exceed model.max_length",
        )
        return self

    def documents_needed(self) -> dict[str, int]:
        """Training documents per domain, by the setting that asks for them."""
        needed = {f"data_sizes.{key}": size for key, size in self.data_sizes.items()}
        if self.controls.size_matched.capacities:
            for key in self.controls.size_matched.data_sizes:
                size = self.data_sizes[key] * len(self.corpus.domains)
                needed[f"controls.size_matched at '{key}'"] = size
        return needed


class Text(Section):
    format: Literal["wikipedia_sample", "wikipedia", "wikitext", "lines", "synthetic"]
    files: list[str | Download]
    drop_below: NonNegativeInt
    unknown_below: PositiveInt
    longest_articles: PositiveInt
    shared_test_tokens: PositiveInt
    seed: NonNegativeInt


class Task(Section):
    label: str
    kind: Literal["syntax", "semantics", "topic"]
    tags: Literal["upos", "penn", "coarse", "fine", "document", "given"]
    format: Literal["conllu", "pmb", "columns"] | None = None
    files: list[str | Download] = []

    @model_validator(mode="after")
    def _has_these_tags(self) -> Self:
        offered = {
            None: ["upos", "penn", "coarse", "fine", "document"],
            "conllu": ["upos", "penn", "document"],
            "pmb": ["coarse", "fine", "document"],
            "columns": ["given", "coarse", "fine"],
        }[self.format]
        _require(bool(self.format) == bool(self.files), "give both format and files, or neither")
        _require(self.tags in offered, f"tags must be one of {', '.join(offered)} here")
        return self


class Lstm(Section):
    width: PositiveInt
    dropout: Share


class LstmTraining(Section):
    epochs: PositiveInt
    batch_size: PositiveInt
    steps: PositiveInt
    learning_rate: PositiveFloat
    cut: Annotated[float, Field(gt=1)]
    clip: PositiveFloat
    within_first_epoch: list[Annotated[float, Field(gt=0, lt=1)]] = []
    precision: Precision


class StructureScores(Section):
    keep: Keep
    measures: Measures
    epoch_measures: Measures


class Probes(Section):
    train_tokens: PositiveInt
    test_tokens: PositiveInt
    epochs: PositiveInt


class StructureStudy(Section):
    path: str
    text: Text
    tagger: Literal["textblob", "spacy"]
    tasks: Annotated[dict[Key, Task], Field(min_length=1)]
    model: Lstm
    seeds: Annotated[dict[Key, Seeds], Field(min_length=1)]
    language_model: LstmTraining
    taggers: LstmTraining
    scores: StructureScores
    probes: Probes


class Params(Section):
    launcher: Launcher
    domains: DomainStudy
    structure: StructureStudy


def read_yaml(path: Path) -> Any:
    """Read YAML 1.2 as DVC does, so that `1e-4` is a number and `no` is text."""
    try:
        return YAML(typ="safe").load(path.read_bytes())
    except FileNotFoundError:
        raise InputError(
            f"{path} is missing; work in a study repository, or make one with `domainlens init`"
        ) from None
    except YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None


def check_params(values: Any) -> Params:
    try:
        return Params.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        message = first["msg"].removeprefix("Value error, ")
        if first["type"] == "string_type":
            message += f"; put {first['input']!r} in quotes"
        place = ".".join(str(part) for part in first["loc"] if "[" not in str(part))
        raise InputError(f"params.yaml: {place or 'top level'}: {message}") from None


def load_params(path: Path = Path("params.yaml")) -> Params:
    return check_params(read_yaml(path))


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested parameters under the dotted names that `dvc params diff` prints."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, Mapping) and value:
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat
