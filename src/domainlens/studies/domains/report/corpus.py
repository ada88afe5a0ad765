"""The part of the page that gives an account of the corpus."""

from collections.abc import Iterator

import pandas as pd

from domainlens.analysis.judging.tidy import read_table
from domainlens.reporting.page import Block, table_block
from domainlens.studies.domains.grid import REPORTS

LISTED_WORDS = 12


def _details(name: str) -> pd.DataFrame:
    return read_table(REPORTS / f"details/{name}.csv")


def corpus_blocks(labels: dict[str, str]) -> Iterator[Block]:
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
    words, lists = _details("words"), []
    for (domain, subset), rows in (
        words.groupby(["domain", "subset"], sort=False) if len(words) else ()
    ):
        top = (f"{row.word} ({row.frequency:,})" for row in rows[:LISTED_WORDS].itertuples())
        median = int(rows["frequency"].median())
        lists.append((labels[domain], subset, len(rows), median, ", ".join(top)))
    yield table_block(
        "Word lists",
        "With their frequencies in the domain's training text. details/words.csv has them all.",
        pd.DataFrame(
            lists, columns=["domain", "class", "words", "median frequency", "most frequent"]
        ),
    )
    samples = named(_details("samples"))
    yield table_block("Sample documents", "The start of two per domain.", samples, folded=True)
