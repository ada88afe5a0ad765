"""The section `domains` of params.yaml."""

from typing import Annotated, Self

from pydantic import Field, PositiveInt, model_validator

from domainlens.analysis.measuring.settings import Activations, Keep, Scores
from domainlens.corpora.settings import Corpus, Split, Tokenizer, Words
from domainlens.models.architectures.settings import Capacity, Shape
from domainlens.models.checkpoints.settings import Reading
from domainlens.settings import Key, Section, Seeds, require, require_distinct
from domainlens.training.settings import PassageTraining


class Cells(Section):
    capacities: list[Key]
    data_sizes: list[Key]


class Controls(Section):
    other_seed: Cells
    ceiling: Cells
    size_matched: Cells


class MoreSeeds(Cells):
    """Seeds for these cells alone, beside those that every cell has."""

    seeds: dict[Key, Seeds]


NO_MORE_SEEDS = MoreSeeds(capacities=[], data_sizes=[], seeds={})


class DomainScores(Scores):
    keep: Keep | dict[Key, Keep]  # type: ignore[assignment]


class DomainStudy(Section):
    corpus: Corpus
    split: Split
    words: Words
    tokenizer: Tokenizer
    max_pieces: PositiveInt
    model: Shape
    capacities: Annotated[dict[Key, Capacity], Field(min_length=1)]
    data_sizes: Annotated[dict[Key, PositiveInt], Field(min_length=1)]
    seeds: Annotated[dict[Key, Seeds], Field(min_length=1)]
    more_seeds: MoreSeeds = NO_MORE_SEEDS
    training: PassageTraining
    controls: Controls
    reading: Reading
    activations: Activations
    scores: DomainScores

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        model, training = self.model, self.training
        for key, capacity in self.capacities.items():
            require(
                capacity.width % model.heads == 0,
                f"capacities.{key}.width is {capacity.width}, which {model.heads} heads do not "
                "divide; change the width or model.heads",
            )
            require(
                not isinstance(self.scores.keep, dict) or key in self.scores.keep,
                f"scores.keep has no entry for the capacity '{key}'; add one",
            )
        chosen = {f"controls.{name}": cells for name, cells in self.controls}
        for name, cells in (chosen | {"more_seeds": self.more_seeds}).items():
            for axis in Cells.model_fields:
                unknown = [key for key in getattr(cells, axis) if key not in getattr(self, axis)]
                require(not unknown, f"{name}.{axis} names {unknown}, not in {axis}")
        twice = sorted(self.seeds.keys() & self.more_seeds.seeds.keys())
        require(not twice, f"{twice} is in both seeds and more_seeds.seeds; rename one")
        require_distinct([*self.seeds.values(), *self.more_seeds.seeds.values()])
        narrowest = min(capacity.width for capacity in self.capacities.values())
        self.scores.require_width(narrowest)
        for setting, documents in self.documents_needed().items():
            require(
                documents <= self.split.train,
                f"{setting} needs {documents} documents per domain, but split.train is "
                f"{self.split.train}; lower the first or raise the second",
            )
        require(
            all(-model.layers - 1 <= layer <= model.layers for layer in self.activations.layers),
            f"activations.layers must lie in 0 to {model.layers}, or count back from -1",
        )
        require(
            max(training.first_lengths, default=0) <= model.max_length,
            "training.first_lengths must not exceed model.max_length",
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
