"""Sentences, their splits and their order."""

import random
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

SPLITS = ("train", "validation", "test")
RUN_SENTENCES = 4
END, UNKNOWN = "<eos>", "<unk>"

_TOKEN = re.compile(
    r"(?:[^\W\d_]\.){2,}|\d+(?:[.,]\d+)+|\w+?(?=n't\b)|n't\b|'(?:s|re|ve|ll|d|m)\b|\w+(?:-\w+)*|\S"
)
_BREAK = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St)\.)\s+(?=[\"'(]?[A-Z])")


@dataclass(frozen=True)
class Sentence:
    document: str
    words: list[str]
    tags: list[str]


def sentences_of(paragraph: str) -> Iterator[list[str]]:
    for sentence in _BREAK.split(paragraph.replace("\u2019", "'")):
        if words := _TOKEN.findall(sentence):
            yield words


def split_of(words: list[str], seed: int) -> str:
    """70/10/20 by a hash of the text, so that a repeated sentence never crosses splits."""
    tenth = zlib.crc32(f"{seed} {' '.join(words).lower()}".encode()) % 10
    return SPLITS[(tenth >= 7) + (tenth >= 8)]


def in_mixed_runs(sentences: list[Sentence], seed: int) -> list[Sentence]:
    """Short runs in random order. In file order a predictor forgets all but the last documents."""
    starts = list(range(0, len(sentences), RUN_SENTENCES))
    random.Random(seed).shuffle(starts)
    return [sentence for start in starts for sentence in sentences[start : start + RUN_SENTENCES]]
