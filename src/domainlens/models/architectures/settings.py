"""The parameters that shape a model."""

from typing import Annotated, Any

from pydantic import Field, PositiveFloat, PositiveInt

from domainlens.settings import Section, Share


class Shape(Section):
    """What a study's Transformers have in common."""

    architecture: str = "bert"
    layers: PositiveInt
    heads: PositiveInt
    max_length: Annotated[int, Field(ge=4)]
    dropout: Share
    init_scale: PositiveFloat
    options: dict[str, Any] = Field(default_factory=dict)  # of the family's transformers config


class Capacity(Section):
    width: PositiveInt
    feed_forward: PositiveInt
    pretrained: str | None = None


class StreamModel(Section):
    """A language model that reads unbroken text. The last four keys are for a Transformer."""

    width: PositiveInt
    dropout: Share
    architecture: str = "lstm"
    layers: PositiveInt = 2
    heads: PositiveInt = 2
    feed_forward: PositiveInt | None = None
    init_scale: PositiveFloat = 0.02
    options: dict[str, Any] = Field(default_factory=dict)

    def as_transformer(self, max_length: int) -> tuple[Shape, Capacity]:
        common = self.model_dump(exclude={"width", "feed_forward"})
        capacity = Capacity(width=self.width, feed_forward=self.feed_forward or 4 * self.width)
        return Shape(max_length=max(4, max_length), **common), capacity
