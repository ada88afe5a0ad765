"""The section `series` of params.yaml."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from domainlens.analysis.measuring.settings import Keep, Measures
from domainlens.corpora.settings import Corpus, Domain
from domainlens.settings import Key, Section


class SeriesCorpus(Corpus):
    domains: dict[Key, Domain]  # none stands for all that the corpus has


class SeriesReading(Section):
    tokenizer: str | None
    max_length: Annotated[int, Field(ge=4)]
    layers: list[int]  # none stands for all
    batch_size: PositiveInt


class SeriesScores(Section):
    keep: Keep
    directions: PositiveInt
    measures: Measures
    pool: Literal["token", "last", "mean"]
    keep_outliers: bool


class SeriesStudy(Section):
    sources: Annotated[list[str], Field(min_length=1)]
    revisions: list[str]
    corpus: SeriesCorpus
    reading: SeriesReading
    scores: SeriesScores
