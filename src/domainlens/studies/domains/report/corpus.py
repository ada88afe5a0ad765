"""The part of the page that gives an account of the corpus."""

from collections.abc import Iterator

import pandas as pd

from domainlens.analysis.judging.tidy import read_table
from domainlens.reporting.blocks import Block, table_block
from domainlens.studies.domains.grid import REPORTS

LISTED_WORDS = 12


def _details(name: str) -> pd.DataFrame:
    return read_table(REPORTS / f"details/{name}.csv")


def corpus_blocks(labels: dict[str, str], sizes: list[str]) -> Iterator[Block]:
    def named(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(domain=table["domain"].map(labels))

    counts = _details("corpus")
    counts["cut_off"] = counts["cut_off"].map("{:.1%}".format)
    yield table_block(
        "The corpus",
        "Rows read and dropped, documents per split, and words per class. Repeated: seen "
        "before, but for case, spacing and the marks that end a clause, or in an earlier domain. "
        "Cut off: the share of the characters that lie beyond max_pieces in their document, and "
        "that no model sees. Quoted: held-out text that shares a run of words with another split.",
        named(counts.convert_dtypes()),
    )
    if len(notes := _details("reading")):
        yield table_block(
            "How the corpus was read",
            "The choices that were made in reading, and all that was left out.",
            notes.rename(columns={"text": "note"}),
        )
    seen, lists = _details("seen"), []
    if len(seen):
        counts = seen.pivot_table("by_control", ["domain", "subset", "word"], "data")[sizes].astype(
            int
        )
        for (domain, subset), words in counts.groupby(["domain", "subset"]):
            top = words[sizes[-1]].droplevel([0, 1]).nlargest(LISTED_WORDS)
            listed = ", ".join(f"{word} ({count:,})" for word, count in top.items())
            lists.append((labels[domain], subset, len(words), *words.median().astype(int), listed))
    medians = [f"median count, {size}" for size in sizes]
    yield table_block(
        "Word lists",
        "Counts are how often the domain's control saw a word in its training documents; those "
        "beside the words are at the most data. details/seen.csv has them all.",
        pd.DataFrame(lists, columns=["domain", "class", "words", *medians, "most often seen"]),
    )
    samples = named(_details("samples"))
    yield table_block("Sample documents", "The start of two per domain.", samples, folded=True)
