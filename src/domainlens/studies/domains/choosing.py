"""Which of a corpus's domains a new study takes."""

from domainlens.corpora.readers.sample import CorpusSample
from domainlens.corpora.splits import without_repeats

MIN_DOCUMENTS, MAX_DOMAINS = 30, 20
# All domains train on equally many documents, so one may shrink the others this many times at most.
MOST_SHRINKING = 5


def distinct_texts(sample: CorpusSample, names: list[str]) -> dict[str, list[str]]:
    """As the splits will have them: a text that several domains hold stays with the first."""
    seen: set[int] = set()
    return {name: without_repeats(sample.domains[name].texts(), seen) for name in names}


def fewest_documents(sizes: dict[str, int], wanted: int) -> int:
    """`wanted` is how many documents of each domain the preset would use."""
    second_largest = min(sorted(sizes.values())[-2:])
    return max(MIN_DOCUMENTS, min(wanted, second_largest) // MOST_SHRINKING)


def large_domains(sizes: dict[str, int], fewest: int) -> list[str]:
    largest = sorted(sizes, key=lambda name: -sizes[name])[:MAX_DOMAINS]
    return [name for name in sizes if name in largest and sizes[name] >= fewest]
