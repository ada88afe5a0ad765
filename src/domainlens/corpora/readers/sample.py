"""An even sample of each domain's distinct texts, in one pass and with every row counted.

A text is kept if its seeded hash is among the smallest. That removes duplicates as it goes, and
neither the order of the rows nor the format of the file changes the sample.
"""

import html
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm
from xxhash import xxh3_64_digest

from domainlens.corpora.chats import Chat
from domainlens.corpora.readers.documents import Batch, domain_name
from domainlens.errors import InputError

MAX_DOMAINS = 1000
ENTITY = re.compile(r"&(?:#\d{1,7}|#x[0-9a-fA-F]{1,6}|[A-Za-z]{2,8});")


class DomainSample:
    def __init__(self, size: int, seed: int) -> None:
        self.size, self.seed = size, seed
        self.rows = self.empty = 0
        self._hashes = array("Q")
        self._kept: dict[int, str] = {}
        self._threshold = 2**64 - 1

    def add(self, texts: list[str]) -> None:
        filled = texts if all(texts) else list(filter(None, texts))
        self.rows += len(texts)
        self.empty += len(texts) - len(filled)
        digests = b"".join([xxh3_64_digest(text.encode(), self.seed) for text in filled])
        hashes = np.frombuffer(digests, ">u8").astype(np.uint64)
        self._hashes.frombytes(hashes.tobytes())
        small = np.flatnonzero(hashes <= self._threshold)
        chosen = map(filled.__getitem__, small.tolist())
        self._kept.update(zip(hashes[small].tolist(), chosen, strict=True))
        if len(self._kept) > 1.5 * self.size:
            keys = np.partition(np.fromiter(self._kept, np.uint64), self.size - 1)
            self._threshold = int(keys[self.size - 1])
            for key in keys[self.size :].tolist():
                del self._kept[key]

    def distinct(self) -> NDArray[np.uint64]:
        hashes = np.frombuffer(self._hashes, np.uint64)
        hashes.sort()
        return hashes[np.r_[True, hashes[1:] != hashes[:-1]]] if len(hashes) else hashes

    def counts(self) -> dict[str, int]:
        documents = len(self.distinct())
        return {
            "rows": self.rows,
            "empty": self.empty,
            "duplicate": self.rows - self.empty - documents,
            "documents": documents,
            "sampled": min(documents, self.size),
        }

    def texts(self) -> list[str]:
        """The sample in random order, with HTML entities resolved."""
        kept = (self._kept[key] for key in sorted(self._kept)[: self.size])
        return [text if isinstance(text, Chat) else _unescaped(text) for text in kept]


def _unescaped(text: str) -> str:
    return ENTITY.sub(lambda match: html.unescape(match[0]), text)


@dataclass
class CorpusSample:
    domains: dict[str, DomainSample] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)
    other_domains: Counter[str] = field(default_factory=Counter)  # rows, for the first names met
    read_as: dict[str, None] = field(default_factory=dict)
    skipped_files: list[str] = field(default_factory=list)


def sample_corpus(
    batches: Iterable[Batch],
    size: int,
    seed: int,
    wanted: dict[str, list[str]] | None = None,
    skipped_files: Iterable[str] = (),
) -> CorpusSample:
    """`wanted` maps keys to the names that they gather; without it each name is a domain.

    Names that differ in letter case or spacing alone are one name.
    """
    sample = CorpusSample({key: DomainSample(size, seed) for key in wanted or ()})
    sample.skipped_files += skipped_files
    keys: dict[str, str] = {}
    for key, names in (wanted or {}).items():
        for name in names:
            if keys.setdefault(domain_name(name).casefold(), key) != key:
                raise InputError(f"two domains in params.yaml both take '{name}'; keep one")
    others, spellings = sample.other_domains, dict[str, str]()
    with tqdm(desc="Reading", unit=" rows", unit_scale=True, delay=2) as bar:
        for batch in batches:
            if batch.read_as:
                sample.read_as[batch.read_as] = None
            for name, texts in _by_domain(batch).items():
                if name and wanted is None and name.casefold() not in keys:
                    if len(keys) == MAX_DOMAINS:
                        raise InputError(
                            f"over {MAX_DOMAINS} domains, such as '{name[:40]}'; "
                            "choose some with --domains, or give another --domain-column or "
                            "--domain-pattern"
                        )
                    keys[name.casefold()] = name
                    sample.domains[name] = DomainSample(size, seed)
                if name.casefold() in keys:
                    sample.domains[keys[name.casefold()]].add(texts)
                elif name:
                    sample.left_out["other_domain"] += len(texts)
                    if name.casefold() in spellings or len(spellings) < MAX_DOMAINS:
                        others[spellings.setdefault(name.casefold(), name)] += len(texts)
                else:
                    blank = texts.count("")
                    sample.left_out += Counter(blank=blank, no_domain=len(texts) - blank)
            bar.update(len(batch.texts))
    for key, names in (wanted or {}).items():
        if not sample.domains[key].rows:
            left = ", ".join(repr(name[:40]) for name, _ in others.most_common(20)) or "no other"
            raise InputError(
                f"no row belongs to the domain '{key}' ({', '.join(names)}); correct --domains, or "
                f"its `match` in params.yaml. The corpus also has {left}"
            )
    if not any(domain.rows > domain.empty for domain in sample.domains.values()):
        raise InputError(
            "the corpus has no row with both a text and a domain; check the columns, or the "
            "--domain-pattern. Files with names like `train` or `part_1` are no domains"
        )
    return sample


def _by_domain(batch: Batch) -> dict[str, list[str]]:
    if isinstance(batch.domains, str):
        return {batch.domains: batch.texts}
    grouped = defaultdict(list)
    for name, text in zip(batch.domains, batch.texts, strict=True):
        grouped[name].append(text)
    return grouped
