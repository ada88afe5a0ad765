"""Training, validation and test documents that share no text, within or across domains."""

import random
import unicodedata
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import regex
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from domainlens.corpora.lengths import passages_of, run_hashes
from domainlens.corpora.settings import Split
from domainlens.corpora.words import WORD
from domainlens.errors import InputError

Document = list[str]  # its passages; a training document is one passage
# Marks that end a clause. Elsewhere, as in `a != b` or `3.5`, they change the meaning.
_CLAUSE_END = regex.compile(r"\p{Terminal_Punctuation}++(*SKIP)(?!\S)")


@dataclass
class DomainSplit:
    train: list[Document] = field(default_factory=list)
    validation: list[Document] = field(default_factory=list)
    test: list[Document] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)


def without_repeats(texts: list[str], seen: set[int]) -> list[str]:
    """Drop texts that equal an earlier one but for letter case, spacing and clause-ending marks."""
    kept = []
    for text in texts:
        folded = unicodedata.normalize("NFC", text.casefold())
        words = WORD.findall(_CLAUSE_END.sub("", folded)) or folded.split()
        key = xxh3_64_intdigest(" ".join(words).encode())
        if key not in seen:
            seen.add(key)
            kept.append(text)
    return kept


def split_corpus(raw: dict[str, dict[str, list[str]]], split: Split) -> dict[str, DomainSplit]:
    """`raw` maps domain, then part (`all`, or `train` and `held_out`), to texts.

    A text that several domains hold stays with the first. Every data size takes the first
    documents of `train`, so the sizes are nested.
    """
    splits = {name: DomainSplit() for name in raw}
    seen: set[int] = set()
    parts: dict[str, dict[str, list[str]]] = {name: {} for name in raw}
    for part in ("all", "train", "held_out"):
        for name in (name for name in raw if part in raw[name]):
            parts[name][part] = without_repeats(raw[name][part], seen)
            splits[name].dropped["repeated"] += len(raw[name][part]) - len(parts[name][part])
            random.Random(f"{split.seed} {name}").shuffle(parts[name][part])
        if split.placebo:
            _deal_at_random([texts[part] for texts in parts.values() if part in texts], split.seed)

    wanted = split.validation + split.test
    held_out = {}
    for name, texts in parts.items():
        held_out[name] = texts["all"][:wanted] if "all" in texts else texts["held_out"][:wanted]
        train = texts["all"][wanted:] if "all" in texts else texts["train"]
        if len(held_out[name]) < wanted or not train:
            raise InputError(
                f"the domain '{name}' has {len(held_out[name])} distinct documents to hold out, "
                f"and split.validation and split.test need {wanted} besides training; lower them"
            )
        splits[name].train = [[text] for text in train[: split.train]]

    trained = _gram_index([doc for s in splits.values() for doc in s.train], split.overlap_words)
    for name, domain in splits.items():
        domain.test = _unquoted(held_out[name][: split.test], trained, split, domain.dropped)
    tested = _gram_index([doc for s in splits.values() for doc in s.test], split.overlap_words)
    taken = np.sort(np.concatenate([trained, tested]))
    for name, domain in splits.items():
        domain.validation = _unquoted(held_out[name][split.test :], taken, split, domain.dropped)
        if not domain.validation or not domain.test:
            raise InputError(
                f"every held-out passage of '{name}' shares {split.overlap_words} words in a row "
                "with another split; remove the boilerplate or raise split.overlap_words"
            )
    return splits


def _deal_at_random(domains: list[list[str]], seed: int) -> None:
    pooled = [text for texts in domains for text in texts]
    random.Random(seed).shuffle(pooled)
    for texts in domains:
        texts[:], pooled = pooled[: len(texts)], pooled[len(texts) :]


def _gram_index(documents: list[Document], size: int) -> NDArray[np.uint64]:
    grams = [run_hashes(passage, size) for document in documents for passage in document]
    # The largest value closes the index, so that a search never runs off its end.
    return np.sort(np.concatenate([*grams, np.array([2**64 - 1], np.uint64)]))


def _unquoted(
    texts: list[str], index: NDArray[np.uint64], split: Split, dropped: Counter[str]
) -> list[Document]:
    """Cut texts into passages, and drop those that share a run of words with the index."""
    documents = []
    for text in texts:
        kept = []
        for passage in passages_of(text, split.passage_words):
            grams = run_hashes(passage, split.overlap_words)
            if (index[np.searchsorted(index, grams)] == grams).any():
                dropped["quoted_passages"] += 1
            else:
                kept.append(passage)
        if kept:
            documents.append(kept)
        else:
            dropped["quoted_documents"] += 1
    return documents
