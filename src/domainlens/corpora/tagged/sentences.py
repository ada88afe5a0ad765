"""Sentences, their splits and their order."""

import random
import re
import zlib
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from domainlens.corpora.encoded.stream import NO_LABEL, Stream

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


def stream_of(
    sentences: Iterable[Sentence], vocabulary: list[str], tags: list[str] | None = None
) -> Stream:
    """Lower-case words, with an untagged end mark after each sentence."""
    known = {word: number for number, word in enumerate(vocabulary)}
    classes = {tag: number for number, tag in enumerate(tags or ())}
    ids, labels, documents = array("i"), array("i"), array("i")
    numbers: dict[str, int] = {}
    for sentence in sentences:
        ids.extend([known.get(w.lower(), known[UNKNOWN]) for w in [*sentence.words, END]])
        number = numbers.setdefault(sentence.document, len(numbers))
        documents.extend([number] * (len(sentence.words) + 1))
        if tags:
            labels.extend([*map(classes.__getitem__, sentence.tags), NO_LABEL])
    return Stream(*(np.asarray(a, np.int32) for a in (ids, labels if tags else ids, documents)))
