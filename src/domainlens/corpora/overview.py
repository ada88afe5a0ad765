"""A corpus at a path, read without params.yaml: its texts, and a description of them."""

from collections import Counter
from pathlib import Path
from typing import Any

from domainlens.corpora.readers.documents import read_sources
from domainlens.corpora.readers.layout import corpus_sources
from domainlens.corpora.readers.sample import CorpusSample, sample_corpus
from domainlens.corpora.settings import Columns, Words
from domainlens.corpora.words import count_words, word_classes

SAMPLE = 10_000
PAPER_RULE = Words(min_documents=20, max_elsewhere=10)


def sample_path(
    path: Path,
    read: Columns,
    size: int,
    need_domains: bool,
    seed: int = 0,
    domains: list[str] | None = None,
) -> CorpusSample:
    sources, skipped = corpus_sources([path], read)
    batches = read_sources(sources, read, path, need_domains=need_domains)
    wanted = {name: [name] for name in domains} if domains else None
    return sample_corpus(batches, size, seed, wanted, skipped)


def read_texts(path: Path, read: Columns, size: int) -> dict[str, list[str]]:
    """Up to `size` distinct texts of each domain. A file without domains is one domain."""
    domains = sample_path(path, read, size, need_domains=False).domains
    return {name: texts for name, domain in sorted(domains.items()) if (texts := domain.texts())}


def describe_words(sample: CorpusSample) -> dict[str, dict[str, Any]]:
    """Each domain's shared texts, tokens and specific words, in its first `SAMPLE` texts."""
    texts = {name: domain.texts()[:SAMPLE] for name, domain in sorted(sample.domains.items())}
    counts = {name: count_words(documents) for name, documents in texts.items()}
    classes = word_classes(counts, PAPER_RULE)
    holders = Counter(text for documents in texts.values() for text in set(documents))
    domains = {}
    for name, documents in texts.items():
        specific = [word for word, kind in classes[name].items() if kind == "specific"]
        specific.sort(key=lambda word: (-counts[name].occurrences[word], word))
        domains[name] = {
            "shared": sum(holders[text] > 1 for text in documents),
            "tokens": counts[name].occurrences.total(),
            "specific_words": len(specific),
            "specific": specific[:10],
            "sample": [text[:200] for text in documents[:3]],
        }
    return domains
