"""The reader for each tabular format."""

from domainlens.corpora.readers.cells import separated_table, sheet_table
from domainlens.corpora.readers.records import json_table
from domainlens.corpora.readers.sources import Source
from domainlens.corpora.readers.table import Table, plain

__all__ = ["TABLE_SUFFIXES", "open_table", "plain"]

SEPARATED, COLUMNAR = {".csv", ".tsv", ".tab"}, {".parquet", ".arrow"}
TABLE_SUFFIXES = SEPARATED | COLUMNAR | {".json", ".jsonl", ".ndjson", ".xlsx"}


def open_table(
    source: Source, expected: set[str], quoting: bool, header: bool | None = None
) -> Table:
    """`expected` holds plain column names that would mark a line as the header."""
    if source.suffix in SEPARATED:
        return separated_table(source, expected, quoting, header)
    if source.suffix == ".xlsx":
        return sheet_table(source, expected, header)
    if source.suffix in COLUMNAR:
        from domainlens.corpora.readers.columnar import columnar_table

        return columnar_table(source)
    return json_table(source)
