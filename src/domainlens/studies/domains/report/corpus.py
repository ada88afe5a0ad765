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

    yield table_block(
        "The corpus",
        "Rows read and dropped, documents per split, and words per class. Repeated: seen "
        "before, but for case and punctuation, or in an earlier domain. Quoted: held-out text "
        "that shares a run of words with another split.",
        named(_details("corpus").convert_dtypes()),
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
