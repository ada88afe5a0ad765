"""The parameters of corpora, splits, word classes, tokenizers and tagged text."""

import re
from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    StringConstraints,
    model_validator,
)

from domainlens.settings import Key, Section, require

# A name, a dotted path, or a number from 1.
ColumnName = Annotated[str, BeforeValidator(lambda name: str(name) if type(name) is int else name)]


class Download(Section):
    url: Annotated[str, StringConstraints(pattern=r"^https?://")]
    sha256: Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{64}$")] | None = None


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

    text: list[ColumnName] | None = None
    domain: ColumnName | None = None
    pattern: str | None = None
    mapping: KeyTable | None = None
    per: Literal["line", "file"] | None = None
    header: bool | None = None
    quoting: bool = True

    @property
    def domain_column(self) -> str | None:
        return self.mapping.key if self.mapping else self.domain

    @model_validator(mode="after")
    def _pattern_can_apply(self) -> Self:
        require(
            self.pattern != "host" or self.domain_column,
            "the pattern `host` needs the column of links; name it with --domain-column "
            "(read.domain in params.yaml)",
        )
        try:
            re.compile(self.pattern or "")
        except re.error as error:
            raise ValueError(f"the pattern is no regular expression ({error}); mend it") from None
        return self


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


class Text(Section):
    format: Literal["wikipedia_sample", "wikipedia", "wikitext", "lines", "synthetic"]
    files: list[str | Download]
    drop_below: NonNegativeInt
    unknown_below: PositiveInt
    max_train_tokens: PositiveInt | None = None
    max_vocabulary: Annotated[int, Field(ge=3)] | None = None
    longest_articles: PositiveInt
    shared_test_tokens: PositiveInt
    seed: NonNegativeInt


class Task(Section):
    label: str
    kind: Literal["syntax", "semantics", "topic"]
    tags: Literal["upos", "penn", "coarse", "fine", "document", "given"]
    format: Literal["conllu", "pmb", "columns"] | None = None
    files: list[str | Download] = Field(default_factory=list)

    @model_validator(mode="after")
    def _has_these_tags(self) -> Self:
        offered = {
            None: ["upos", "penn", "coarse", "fine", "document"],
            "conllu": ["upos", "penn", "document"],
            "pmb": ["coarse", "fine", "document"],
            "columns": ["given", "coarse", "fine"],
        }[self.format]
        require(bool(self.format) == bool(self.files), "give both format and files, or neither")
        require(self.tags in offered, f"tags must be one of {', '.join(offered)} here")
        return self
