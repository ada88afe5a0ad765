"""A split as one stream of tokens, each with what is to be predicted about it."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

NO_LABEL = -1


@dataclass(frozen=True)
class Stream:
    ids: NDArray[np.int32]
    labels: NDArray[np.int32]  # each token's own tag or, for the language model, its id
    documents: NDArray[np.int32]

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        save_file({field.name: getattr(self, field.name) for field in fields(self)}, path)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**load_file(path))

    def shuffled(self, frequencies: NDArray[np.float64], draw: np.random.Generator) -> Self:
        """The same text with labels drawn at random with these frequencies."""
        drawn = draw.choice(len(frequencies), len(self.ids), p=frequencies).astype(np.int32)
        return type(self)(self.ids, np.where(self.labels < 0, self.labels, drawn), self.documents)

    def counts(self, classes: int) -> NDArray[np.int64]:
        return np.bincount(self.labels[self.labels >= 0], minlength=classes)

    def columns(self, count: int, length: int | None = None) -> Self:
        """Evenly spaced runs side by side, as (length, count) arrays.

        Each input is paired with the label and document of the token after it, so a model never
        sees the token that it makes a prediction about.
        """
        count = max(1, min(count, len(self.ids) - 1))
        spacing = (len(self.ids) - 1) // count

        def laid_out(values: NDArray[np.int32]) -> NDArray[np.int32]:
            return values[: count * spacing].reshape(count, spacing).T[:length]

        return type(self)(*map(laid_out, (self.ids, self.labels[1:], self.documents[1:])))
