"""CSV, TSV, JSON lines and Parquet, each as column names and batches of chosen columns."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from operator import attrgetter
from typing import Any

import msgspec

from domainlens.corpora.readers.sources import MAX_LINE_BYTES, Source
from domainlens.errors import InputError

SEPARATORS = ",;\t|"
HEADER_SEARCH_LINES = 100
BATCH_ROWS = 4096
MAX_JSON_ARRAY_BYTES = 256 << 20

Batches = Iterator[list[list[Any]]]


@dataclass(frozen=True)
class Table:
    columns: list[str]
    read: Callable[[list[str]], Batches]


def plain(column: str) -> str:
    """A column name without letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", column.casefold())


def open_table(source: Source, expected: set[str], quoting: bool) -> Table:
    """`expected` holds plain column names that would mark a line as the header."""
    if source.suffix in (".csv", ".tsv", ".tab"):
        return _separated(source, expected, quoting)
    return _parquet(source) if source.suffix == ".parquet" else _json(source)


TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".json", ".jsonl", ".ndjson", ".parquet"}


def _filled(row: list[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def _find_header(lines: list[str], expected: set[str], separators: str) -> tuple[int, str]:
    """The header's line and separator: a line with known names, else the first full row."""
    candidates = []
    for separator in separators:
        rows = [next(csv.reader([line], delimiter=separator), []) for line in lines]
        widths = Counter(len(row) for row in rows if _filled(row) > 1)
        usual, agreeing = widths.most_common(1)[0] if widths else (1, 0)
        for number, row in enumerate(rows):
            known = sum(plain(cell) in expected for cell in row)
            full = len(row) == usual and _filled(row) >= max(1, usual - 1, min(usual, 2))
            if known or full:
                # Among equally good lines the first wins, except that a lone word is a title.
                rank = (min(known, 1), _filled(row) > 1, known, 0 if known else agreeing, -number)
                candidates.append((rank, -separators.index(separator), number, separator))
            if known and (_filled(row) > 1 or number > 10):
                break
    _, _, number, separator = max(candidates, default=((), 0, 0, separators[0]))
    return number, separator


def _separated(source: Source, expected: set[str], quoting: bool) -> Table:
    csv.field_size_limit(MAX_LINE_BYTES + (2 << 20))
    head = list(islice(source.lines(), HEADER_SEARCH_LINES))
    separators = SEPARATORS if source.suffix == ".csv" else "\t" + SEPARATORS
    start, separator = _find_header(head, expected, separators)
    header = [cell.strip() for cell in next(csv.reader(head[start:], delimiter=separator), [])]
    width = max((place + 1 for place, cell in enumerate(header) if cell), default=0)

    def rows() -> Iterator[list[str]]:
        reader = csv.reader(
            islice(source.lines(), start + 1, None),
            delimiter=separator,
            quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )
        line = start + 2
        try:
            for row in reader:
                if len(row) != width and _filled(row) and (len(row) < width or any(row[width:])):
                    raise InputError(
                        f"{source}, line {line}: {len(row)} cells where the header has {width}; "
                        f"is the file cut short, or does a text with {separator!r} lack quotes?"
                    )
                # A header comes again where files were joined.
                yield row if len(row) >= width and row != header else [""] * width
                line = start + 2 + reader.line_num
        except csv.Error as error:
            raise InputError(
                f"{source}, line {line}: {error}; the file is cut short or a quote is not closed. "
                "If quotes are ordinary text here, use --no-quoting (read.quoting: false)"
            ) from None

    def read(columns: list[str]) -> Batches:
        places, remaining = [header.index(column) for column in columns], rows()
        while batch := list(islice(remaining, BATCH_ROWS)):
            yield [[row[place] for row in batch] for place in places]

    return Table([cell for cell in header if cell], read)


def _json(source: Source) -> Table:
    with source.open() as file:
        start = file.read(4096).removeprefix(b"\xef\xbb\xbf").lstrip()
    decode = _json_array if start.startswith(b"[") else _json_lines
    first = islice(chain.from_iterable(decode(source, dict[str, Any])), 1000)
    names = list(dict.fromkeys(key for record in first for key in record))

    def read(columns: list[str]) -> Batches:
        # A struct of the wanted fields lets the parser skip all others. Every spelling seen
        # of a name is one column.
        spellings = [[name for name in names if plain(name) == plain(c)] for c in columns]
        fields = {name: f"f{place}" for place, name in enumerate(dict.fromkeys(chain(*spellings)))}
        record = msgspec.defstruct(
            "Record",
            [(field, Any, None) for field in fields.values()],
            rename={field: name for name, field in fields.items()},
            gc=False,
        )
        for records in decode(source, record):
            values = {name: list(map(attrgetter(field), records)) for name, field in fields.items()}
            yield [_first_given([values[name] for name in group]) for group in spellings]

    return Table(list({plain(name): name for name in reversed(names)}.values())[::-1], read)


def _first_given(columns: list[list[Any]]) -> list[Any]:
    if len(columns) == 1:
        return columns[0]
    return [next((v for v in row if v is not None), None) for row in zip(*columns, strict=True)]


def _json_lines(source: Source, record: Any) -> Iterator[list[Any]]:
    decoder = msgspec.json.Decoder(record)
    for number, block in enumerate(source.blocks()):
        try:
            yield decoder.decode_lines(block)
        except (msgspec.DecodeError, UnicodeDecodeError):
            # Lines are counted only now, which keeps the count off the fast path.
            first = 1 + sum(earlier.count(b"\n") for earlier in islice(source.blocks(), number))
            for line, text in enumerate(source.decode(block, first).split("\n"), first):
                try:
                    decoder.decode_lines(text)
                except msgspec.DecodeError as error:
                    raise InputError(
                        f"{source}, line {line}: {error}; each line must be one whole JSON object"
                    ) from None
            raise


def _json_array(source: Source, record: Any) -> Iterator[list[Any]]:
    with source.open() as file:
        content = file.read(MAX_JSON_ARRAY_BYTES + 1).removeprefix(b"\xef\xbb\xbf")
    if len(content) >= MAX_JSON_ARRAY_BYTES - 3:
        raise InputError(
            f"{source} is one JSON array of over {MAX_JSON_ARRAY_BYTES >> 20} MB; "
            "save it as JSON lines"
        )
    try:
        yield msgspec.json.decode(source.decode(content, 1), type=list[record])
    except msgspec.DecodeError as error:
        raise InputError(f"{source}: {error}; it must be a whole array of objects") from None


def _parquet(source: Source) -> Table:
    import pyarrow
    import pyarrow.parquet

    @contextmanager
    def opened() -> Iterator[Any]:
        try:
            with source.open() as file:
                yield pyarrow.parquet.ParquetFile(file)
        except pyarrow.ArrowException as error:
            raise InputError(f"{source} is damaged or cut short ({error}); save it again") from None

    def read(columns: list[str]) -> Batches:
        with opened() as file:
            for batch in file.iter_batches(BATCH_ROWS, columns=list(dict.fromkeys(columns))):
                yield [batch.column(column).to_pylist() for column in columns]

    with opened() as file:
        return Table(file.schema_arrow.names, read)
