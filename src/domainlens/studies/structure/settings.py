"""The section `structure` of params.yaml."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from domainlens.analysis.measuring.settings import Scores
from domainlens.corpora.settings import Task, Text
from domainlens.models.architectures.settings import StreamModel
from domainlens.settings import Key, Section, Seeds, require, require_distinct
from domainlens.training.settings import StreamTraining


class Probes(Section):
    train_tokens: PositiveInt
    test_tokens: PositiveInt
    epochs: PositiveInt


class StructureStudy(Section):
    path: str
    text: Text
    tagger: Literal["textblob", "spacy"]
    tasks: Annotated[dict[Key, Task], Field(min_length=1)]
    model: StreamModel
    seeds: Annotated[dict[Key, Seeds], Field(min_length=1)]
    language_model: StreamTraining
    taggers: StreamTraining
    scores: Scores
    probes: Probes

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        model = self.model
        require(
            model.architecture == "lstm" or model.width % model.heads == 0,
            f"model.width is {model.width}, which {model.heads} heads do not divide; change one",
        )
        require_distinct(list(self.seeds.values()))
        self.scores.require_width(model.width)
        return self
