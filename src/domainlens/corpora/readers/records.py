"""Tables that are JSON records, one on each line or all in one array."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from operator import attrgetter
from typing import Any

import msgspec

from domainlens.corpora.readers.sources import Source
from domainlens.corpora.readers.table import Batches, Table, plain
from domainlens.errors import InputError

MAX_JSON_ARRAY_BYTES = 256 << 20

Keys = tuple[str, ...]


def json_table(source: Source) -> Table:
    with source.open() as file:
        start = file.read(4096).removeprefix(b"\xef\xbb\xbf").lstrip()
    decode = _json_array if start.startswith(b"[") else _json_lines
    first = islice(chain.from_iterable(decode(source, dict[str, Any])), 1000)
    # Every spelling seen of a name is one column.
    spellings: dict[str, list[Keys]] = {}
    for keys in dict.fromkeys(chain.from_iterable(map(_leaves, first))):
        spellings.setdefault(plain(".".join(keys)), []).append(keys)

    def read(columns: list[str]) -> Batches:
        # A struct of the wanted fields lets the parser skip all others.
        wanted = [spellings[plain(column)] for column in columns]
        outer = dict.fromkeys(keys[0] for keys in chain(*wanted))
        fields = {name: f"f{place}" for place, name in enumerate(outer)}
        record = msgspec.defstruct(
            "Record",
            [(field, Any, None) for field in fields.values()],
            rename={field: name for name, field in fields.items()},
            gc=False,
        )
        for records in decode(source, record):
            values = {name: list(map(attrgetter(field), records)) for name, field in fields.items()}
            yield [
                _first_given([_inside(values[keys[0]], keys[1:]) for keys in group])
                for group in wanted
            ]

    return Table([".".join(group[0]) for group in spellings.values()], read)


def _leaves(record: dict[str, Any]) -> Iterator[Keys]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from ((key, *inner) for inner in _leaves(value))
        else:
            yield (key,)


def _inside(values: list[Any], keys: Keys) -> list[Any]:
    for key in keys:
        values = [value.get(key) if isinstance(value, dict) else None for value in values]
    return values


def _first_given(columns: list[list[Any]]) -> list[Any]:
    if len(columns) == 1:
        return columns[0]
    return [next((v for v in row if v is not None), None) for row in zip(*columns, strict=True)]


def _decode(text: str, decoder: msgspec.json.Decoder[Any]) -> Any:
    """Also what Python writes beyond JSON: NaN is read as null, and half an emoji as U+FFFD."""
    try:
        return decoder.decode(text)
    except msgspec.DecodeError:
        value = json.loads(text, parse_constant=lambda _: None)
        halves = json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass")
        return decoder.decode(halves.decode("utf-16", "replace"))


def _json_lines(source: Source, record: Any) -> Iterator[list[Any]]:
    decoder = msgspec.json.Decoder(record)
    for number, block in enumerate(source.blocks()):
        try:
            yield decoder.decode_lines(block)
        except (msgspec.DecodeError, UnicodeDecodeError):
            yield _line_by_line(source, number, block, decoder)


def _line_by_line(
    source: Source, block_number: int, block: bytes, decoder: msgspec.json.Decoder[Any]
) -> list[Any]:
    records = []
    for place, line in enumerate(block.split(b"\n")):
        try:
            if line.strip():
                records.append(_decode(line.decode(), decoder))
        except (ValueError, msgspec.DecodeError) as error:
            # Lines are counted only now, which keeps the count off the fast path.
            earlier = islice(source.blocks(), block_number)
            number = 1 + place + sum(lines.count(b"\n") for lines in earlier)
            source.decode(line, number)
            raise InputError(
                f"{source}, line {number}: {getattr(error, 'msg', error)}; "
                "each line must be one whole JSON object"
            ) from None
    return records


def _json_array(source: Source, record: Any) -> Iterator[list[Any]]:
    with source.open() as file:
        content = file.read(MAX_JSON_ARRAY_BYTES + 1).removeprefix(b"\xef\xbb\xbf")
    if len(content) >= MAX_JSON_ARRAY_BYTES - 3:
        raise InputError(
            f"{source} is one JSON array of over {MAX_JSON_ARRAY_BYTES >> 20} MB; "
            "save it as JSON lines"
        )
    try:
        yield _decode(source.decode(content, 1), msgspec.json.Decoder(list[record]))
    except (json.JSONDecodeError, msgspec.DecodeError) as error:
        raise InputError(f"{source}: {error}; it must be a whole array of objects") from None
