"""Whole words, and which of them are specific to a domain or general to all."""

import random
import re
from collections import Counter
from dataclasses import dataclass

from domainlens.corpora.settings import Words

# Scripts without spaces count each ideograph as a word, as BERT does.
_IDEOGRAPHS = "\u3400-\u9fff\uf900-\ufaff"
_MARKS = "\u0300-\u036f\u0483-\u0489\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_LETTERS = rf"[{_IDEOGRAPHS}]|(?:[^\W{_IDEOGRAPHS}]+|[{_MARKS}])+"
LETTER_WORD = re.compile(_LETTERS)
WORD = re.compile(rf"{_LETTERS}|\S")
PLACEBO_WORDS = 300


def words_of(text: str) -> list[str]:
    """Lower-case words and punctuation marks."""
    return WORD.findall(text.lower())


@dataclass(frozen=True)
class WordCounts:
    occurrences: Counter[str]
    documents: Counter[str]


def count_words(texts: list[str]) -> WordCounts:
    counts = WordCounts(Counter(), Counter())
    for text in texts:
        words = words_of(text)
        counts.occurrences.update(words)
        counts.documents.update(set(words))
    return counts


def word_classes(counts: dict[str, WordCounts], rule: Words) -> dict[str, dict[str, str]]:
    """Each domain's specific and general words, by the paper's rule on document counts."""
    everywhere = sum((domain.documents for domain in counts.values()), Counter[str]())
    classes: dict[str, dict[str, str]] = {name: {} for name in counts}
    for name, domain in counts.items():
        for word, here in domain.documents.items():
            if here < rule.min_documents or not LETTER_WORD.fullmatch(word):
                continue
            if all(other.documents[word] >= rule.min_documents for other in counts.values()):
                classes[name][word] = "general"
            elif everywhere[word] - here <= rule.max_elsewhere:
                classes[name][word] = "specific"
    return classes


def placebo_words(counts: WordCounts, rule: Words, seed: str) -> list[str]:
    """Rare words drawn at random, to stand in for specific ones in a negative control."""
    eligible = sorted(
        (documents, word)
        for word, documents in counts.documents.items()
        if documents >= rule.min_documents and LETTER_WORD.fullmatch(word)
    )
    rare = [word for _, word in eligible[: len(eligible) // 2]]
    return random.Random(seed).sample(rare, min(PLACEBO_WORDS, len(rare) // 2))
