"""The parameters of training."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from domainlens.settings import Section, Share, require

Precision = Literal["auto", "fp32", "bf16"]


class PassageTraining(Section):
    """Masked or causal language modelling on separate sequences."""

    epochs: PositiveInt
    steps: PositiveInt | None = None  # if given, `epochs` divides them into equal periods
    patience: PositiveInt
    checkpoints: list[NonNegativeInt]
    batch_size: PositiveInt
    micro_batch_tokens: PositiveInt | None = None
    first_lengths: list[Annotated[int, Field(ge=3)]]
    mask_share: Annotated[float, Field(gt=0, lt=1)]
    optimizer: Literal["adamw", "muon"] = "adamw"
    learning_rate: PositiveFloat
    warmup_share: Share
    decay_share: Annotated[float, Field(gt=0, le=1)] | None = None
    adam_beta2: Share
    weight_decay: NonNegativeFloat
    clip: PositiveFloat | None
    precision: Precision

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        require(
            max(self.checkpoints, default=0) <= self.epochs,
            f"checkpoints goes past epochs ({self.epochs}); shorten it",
        )
        require(
            len(self.first_lengths) < self.epochs, "first_lengths must end before the last epoch"
        )
        require(
            (self.steps or self.epochs) >= self.epochs,
            f"steps must be at least epochs ({self.epochs}), the periods that it is divided into",
        )
        return self


class StreamTraining(Section):
    """Predicting the next token, or its tag, in unbroken text."""

    epochs: PositiveInt
    batch_size: PositiveInt
    steps: PositiveInt  # of backpropagation through time: the length of a sequence
    learning_rate: PositiveFloat  # of SGD, for an LSTM
    transformer_rate: PositiveFloat = 0.005  # of Muon; under SGD a Transformer collapses
    cut: Annotated[float, Field(gt=1)]
    min_gain: NonNegativeFloat = 0.0  # an epoch that lowers the loss by less brings a cut
    stop_after_cuts: PositiveInt | None = None  # and one more epoch, if that is before `epochs`
    clip: PositiveFloat
    within_first_epoch: list[Annotated[float, Field(gt=0, lt=1)]] = Field(default_factory=list)
    precision: Precision
