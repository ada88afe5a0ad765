"""How a corpus was read and what was left out, in the words that every command and page uses."""

from collections import Counter
from collections.abc import Iterable

from domainlens.corpora.readers.sample import CorpusSample

LISTED = 20
LEFT_OUT = {"blank": "blank rows", "no_domain": "rows without a domain"}


def listed(items: Iterable[str]) -> str:
    """The first few, and how many more there are."""
    items = list(items)
    more = f" and {len(items) - LISTED:,} more" if len(items) > LISTED else ""
    return ", ".join(items[:LISTED]) + more


def reading_notes(samples: Iterable[CorpusSample], unused: Iterable[str] = ()) -> list[str]:
    """`unused` names domains that were sampled and then left out of the study."""
    notes, left_out, others = list[str](), Counter[str](), Counter[str]()
    for sample in samples:
        notes += [f"Read {choice}." for choice in sample.read_as]
        if skipped := sample.skipped_files:
            notes.append(f"Skipped files that are no corpus: {listed(map(repr, skipped))}.")
        left_out += sample.left_out
        others += sample.other_domains
        others += Counter({name: sample.domains[name].rows for name in unused})
    for kind, words in LEFT_OUT.items():
        if left_out[kind]:
            notes.append(f"Left out {words}: {left_out[kind]:,}.")
    if others:
        ranked = sorted(others, key=lambda name: (-others[name], name))
        rows = (f"{name[:40]!r} ({others[name]:,})" for name in ranked)
        notes.append(f"Left out these domains, with their rows: {listed(rows)}.")
    return list(dict.fromkeys(notes))
