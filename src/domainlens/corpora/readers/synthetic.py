"""A made-up language for the smoke preset: one grammar, and a vocabulary of its own per topic."""

import random
from functools import cache

PATTERNS = (
    "DT JJ NN VBZ DT NN .",
    "DT NN IN DT NN VBZ JJ .",
    "NN VBZ IN DT JJ NN .",
    "DT NN VBZ .",
)
CLOSED = {"DT": ["the", "a", "this"], "IN": ["of", "in", "on", "with"], ".": ["."]}
WORDS_PER_TAG = 20
TOPIC_SHARE = 0.5

Sentence = list[tuple[str, str]]


@cache
def _words(topic: str, tag: str) -> list[str]:
    draw = random.Random(f"{topic} {tag}")
    return [
        "".join(draw.choice("bdfgklmnprstvz") + draw.choice("aeiou") for _ in range(3))
        for _ in range(WORDS_PER_TAG)
    ]


def synthetic_documents(topic: str, count: int, sentences: int) -> list[list[Sentence]]:
    """Documents of sentences of (word, Penn tag)."""
    draw = random.Random(topic)

    def sentence() -> Sentence:
        # A sentence's words lie close together in their lists, so context is worth learning.
        theme = draw.randrange(WORDS_PER_TAG)

        def word(tag: str) -> str:
            if tag in CLOSED:
                return draw.choice(CLOSED[tag])
            words = _words(topic if draw.random() < TOPIC_SHARE else "", tag)
            return words[theme - draw.randrange(3)]

        return [(word(tag), tag) for tag in draw.choice(PATTERNS).split()]

    return [[sentence() for _ in range(sentences)] for _ in range(count)]
