"""Whole words, and which of them are specific to a domain or general to all."""

import random
from collections import Counter
from dataclasses import dataclass

import regex

from domainlens.corpora.settings import Words

# Unicode's word characters: letters with their vowel and tone marks, joiners and digits.
LETTER = r"[\w\p{N}]"
IDEOGRAPH = r"[\p{Han}\p{Ideographic}]"
_KATAKANA = r"\p{Word_Break=Katakana}"
KANA = rf"[\p{{Hiragana}}{_KATAKANA}]"
# Thai, Lao, Khmer, Burmese and the like, where only a dictionary could tell where words end.
UNSPACED_LETTER = r"\p{Line_Break=Complex_Context}"
# Each ideograph counts as a word, as in BERT, and so does each run of one kind of kana.
_LETTERS = (
    rf"[{LETTER}--{IDEOGRAPH}--{KANA}]+|{IDEOGRAPH}\p{{M}}*"
    rf"|[{_KATAKANA}\p{{M}}]+|[\p{{Hiragana}}\p{{M}}]+"
)
LETTER_WORD = regex.compile(_LETTERS, regex.V1)
# Any other sign is a word with all that modifies it, as an emoji is with its skin tone.
WORD = regex.compile(rf"{_LETTERS}|(?![\s\u200b])\X", regex.V1)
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
