"""Tables that are rows of cells, perhaps with a header: CSV, TSV and Excel sheets."""

import csv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any
from xml.etree.ElementTree import ParseError

from domainlens.corpora.readers.header import SEARCHED_ROWS, FirstRow, Row, filled, first_row
from domainlens.corpora.readers.sources import MAX_LINE_BYTES, Source
from domainlens.corpora.readers.table import BATCH_ROWS, Batches, Start, Table
from domainlens.errors import InputError

SEPARATORS = ",;\t|"

Numbered = Iterator[tuple[int, Row]]


def separated_table(
    source: Source, expected: set[str], quoting: bool, header: bool | None
) -> Table:
    csv.field_size_limit(MAX_LINE_BYTES + (2 << 20))

    def rows(lines: Iterator[str], first_line: int, separator: str, strict: bool) -> Numbered:
        reader = csv.reader(
            lines,
            delimiter=separator,
            quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=strict,
        )
        line = first_line
        try:
            for row in reader:
                yield line, row
                line = first_line + reader.line_num
        except csv.Error as error:
            raise InputError(
                f"{source}, line {line}: {error}; the file is cut short or a quote is not closed. "
                "If quotes are ordinary text here, use --no-quoting (read.quoting: false)"
            ) from None

    lines = list(islice(source.lines(), 10 * SEARCHED_ROWS))
    heads = {
        separator: list(islice(rows(iter(lines), 1, separator, strict=False), SEARCHED_ROWS))
        for separator in (SEPARATORS if source.suffix == ".csv" else "\t" + SEPARATORS)
    }
    firsts = {s: first_row([row for _, row in head], expected, header) for s, head in heads.items()}
    separator = max(firsts, key=lambda s: firsts[s].evidence)

    def whole_rows(first_line: int, width: int) -> Iterator[Row]:
        remaining = islice(source.lines(), first_line - 1, None)
        for line, row in rows(remaining, first_line, separator, strict=True):
            if len(row) != width and filled(row) and (len(row) < width or any(row[width:])):
                raise InputError(
                    f"{source}, line {line}: {len(row)} cells where the table has {width}; "
                    f"is the file cut short, or does a text with {separator!r} lack quotes?"
                )
            yield row

    return _table(heads[separator], firsts[separator], whole_rows)


@contextmanager
def _workbook(source: Source) -> Iterator[Any]:
    import openpyxl

    try:
        with source.open() as file:
            yield openpyxl.load_workbook(file, read_only=True, data_only=True)
    except (KeyError, ParseError):
        raise InputError(f"{source} is no whole Excel workbook; save it again as .xlsx") from None


def filled_sheets(source: Source) -> list[str]:
    with _workbook(source) as book:
        return [sheet.title for sheet in book.worksheets if any(map(any, _values(sheet)))]


def _values(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs record a size that is too small
    for row in sheet.iter_rows(values_only=True):
        yield ["" if value is None else str(value) for value in row]


def sheet_table(source: Source, expected: set[str], header: bool | None) -> Table:
    def rows(first_line: int, width: int) -> Iterator[Row]:
        with _workbook(source) as book:
            sheet = book[source.sheet] if source.sheet else book.worksheets[0]
            for row in islice(_values(sheet), first_line - 1, None):
                yield row + [""] * (width - len(row))

    head = list(islice(rows(1, 0), SEARCHED_ROWS))
    width = max(map(len, head), default=0)
    head = [row + [""] * (width - len(row)) for row in head]
    return _table(list(enumerate(head, 1)), first_row(head, expected, header), rows)


def _table(
    head: list[tuple[int, Row]], first: FirstRow, rows: Callable[[int, int], Iterator[Row]]
) -> Table:
    """`rows` takes the line to start at and the number of columns."""
    if not any(filled(row) for _, row in head):
        return Table([], lambda _: iter(()))
    line, cells = head[first.place]
    cells = [cell.strip() for cell in cells]
    if first.is_header:
        width = max((number for number, cell in enumerate(cells, 1) if cell), default=0)
        names = [cell or str(number) for number, cell in enumerate(cells[:width], 1)]
    else:
        width = len(cells)
        names = [str(number) for number in range(1, width + 1)]
    header, blank = cells if first.is_header else None, [""] * width

    def read(columns: list[str]) -> Batches:
        places = [names.index(column) for column in columns]
        remaining = islice(rows(line, width), first.is_header, None)
        while batch := list(islice(remaining, BATCH_ROWS)):
            # A header comes again where files were joined.
            batch = [row if len(row) >= width and row != header else blank for row in batch]
            yield [[row[place] for row in batch] for place in places]

    return Table(names, read, Start(line, first.is_header))
