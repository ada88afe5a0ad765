"""Word pieces of a split, in flat arrays that need no tokenizer to read."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Tokens:
    ids: Integers  # all passages, end to end
    lengths: Integers  # of each passage
    documents: Integers  # of each passage, ascending
    prefix: Integers  # the special tokens before and after each sequence
    suffix: Integers
    mask: Integers  # one id, or none in a causal model's tokenizer
    ordinary: Integers  # the ids that may stand in for a masked token

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        save_file({f.name: getattr(self, f.name).astype(np.int32) for f in fields(self)}, path)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**{name: array.astype(np.int64) for name, array in load_file(path).items()})

    def first(self, documents: int) -> Self:
        lengths = self.lengths[self.documents < documents]
        return replace(
            self,
            ids=self.ids[: lengths.sum()],
            lengths=lengths,
            documents=self.documents[: len(lengths)],
        )

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        """Several domains as one text. Documents keep their numbers within each."""
        return replace(
            parts[0],
            ids=np.concatenate([part.ids for part in parts]),
            lengths=np.concatenate([part.lengths for part in parts]),
            documents=np.concatenate([part.documents for part in parts]),
        )
