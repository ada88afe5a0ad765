"""The texts of a corpus's files, each with the name of its domain."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from domainlens.corpora.chats import Chat
from domainlens.corpora.readers.columns import (
    domain_column,
    expected_names,
    named_column,
    text_columns,
)
from domainlens.corpora.readers.layout import by_group, unit_of
from domainlens.corpora.readers.sources import MAX_LINE_BYTES, Source, find_sources
from domainlens.corpora.readers.table import BATCH_ROWS, Table, plain
from domainlens.corpora.readers.tabular import TABLE_SUFFIXES, open_table
from domainlens.corpora.settings import Columns, KeyTable
from domainlens.errors import InputError

NAMED_PATTERNS = {"host": r"(?i)^(?:[a-z]+://)?(?:[^/@]*@)?(?:www\.)?([^/:?#\s]+)"}


@dataclass(frozen=True)
class Batch:
    """Texts, stripped and perhaps empty, with one domain name for all or one for each."""

    texts: list[str]
    domains: str | list[str]
    read_as: str = ""  # the choices that were made in reading them, for the user


def domain_name(value: Any) -> str:
    if isinstance(value, float):
        value = None if value != value else int(value) if value.is_integer() else value
    return "" if value is None else unicodedata.normalize("NFC", " ".join(str(value).split()))


def _matched(name: str, pattern: str | None) -> str:
    """The pattern's first group, or without one all that it matches."""
    if not pattern:
        return name
    found = re.search(NAMED_PATTERNS.get(pattern, pattern), name)
    return domain_name(found[min(1, found.re.groups)]) if found else ""


def read_sources(
    sources: list[Source], read: Columns, folder: Path, *, need_domains: bool = True
) -> Iterator[Batch]:
    """`folder` is where the table of `read.mapping` lies."""
    groups = by_group(sources)
    per, expected = read.per or unit_of(groups), expected_names(read)
    mapping = _read_mapping(read.mapping, folder) if read.mapping else None
    by_path = bool(read.pattern and not read.domain_column)
    for group, members in groups.items():
        for source in members:
            name = domain_name(group if need_domains else group or source.group)
            if by_path:
                name = _matched(str(source.relative), read.pattern)
            if source.suffix not in TABLE_SUFFIXES:
                yield from _read_text(source, name, per, _from_names(read))
            elif (table := open_table(source, expected, read.quoting, read.header)).columns:
                is_named = by_path or not need_domains or (group and len(groups.keys() - {""}) > 1)
                yield from read_table(table, str(source), read, mapping, name if is_named else None)
            else:
                yield Batch([], "", f"{str(source.relative)!r} as empty")


def _from_names(read: Columns) -> str:
    if read.pattern and not read.domain_column:
        return f"the pattern '{read.pattern}' in the file's path"
    return "the name of the file or folder"


def _read_text(source: Source, name: str, per: str, origin: str) -> Iterator[Batch]:
    lines, read_as = source.lines(), f"one document per {per}, with the domain from {origin}"
    if per == "line":
        yield Batch([], name, read_as)  # an empty file still names its domain
        while batch := list(islice(lines, BATCH_ROWS)):
            yield Batch([line.strip() for line in batch], name, read_as)
        return
    parts, size = [], 0
    for line in lines:
        parts.append(line)
        if (size := size + len(line)) > MAX_LINE_BYTES:
            raise InputError(
                f"{source} is one document of over {MAX_LINE_BYTES >> 20} MB; use --per line"
            )
    yield Batch(["".join(parts).strip()], name, read_as)


def read_table(
    table: Table, place: str, read: Columns, mapping: dict[str, str] | None, fallback: str | None
) -> Iterator[Batch]:
    """`fallback` names the domain if no column does; None makes that an error."""
    texts = text_columns(table, place, read)
    domain = domain_column(table, place, read, has_fallback=fallback is not None)
    origin = f"column {domain!r}" if domain else _from_names(read)
    if domain and read.pattern:
        origin = f"the pattern '{read.pattern}' in {origin}"
    read_as = f"the text from column {' and '.join(map(repr, texts))}, the domain from {origin}"
    if table.start:
        read_as += f", with {table.start}"
    for columns in table.read([*texts, domain] if domain else texts):
        parts = [_as_texts(column, place) for column in columns[: len(texts)]]
        joined = (
            parts[0]
            if len(parts) == 1
            else ["\n".join(p).strip() for p in zip(*parts, strict=True)]
        )
        if not domain:
            yield Batch(joined, fallback or "", read_as)
            continue
        try:
            values = dict.fromkeys(columns[-1])
        except TypeError:
            raise InputError(f"{place}: '{domain}' holds lists; choose another column") from None
        names = {value: _matched(domain_name(value), read.pattern) for value in values}
        if mapping is not None:
            names = {value: mapping.get(name, "") for value, name in names.items()}
        yield Batch(joined, list(map(names.__getitem__, columns[-1])), read_as)


def _as_texts(column: list[Any], place: str) -> list[str]:
    try:
        return list(map(str.strip, column))
    except TypeError:
        return [_as_text(value, place) for value in column]


def _as_text(value: Any, place: str) -> str:
    if isinstance(value, list) and all(isinstance(turn, dict) for turn in value):
        return Chat.of(value)
    if isinstance(value, list | dict | bytes):
        raise InputError(f"{place}: the text column does not hold text; name another") from None
    return value.strip() if type(value) is str else domain_name(value)


def _read_mapping(wanted: KeyTable, folder: Path) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for source in find_sources([folder / wanted.file]):
        table = open_table(source, {plain(wanted.key), plain(wanted.domain)}, quoting=True)
        columns = [named_column(table, name, str(source)) for name in (wanted.key, wanted.domain)]
        for keys, domains in table.read(columns):
            for key, name in zip(map(domain_name, keys), map(domain_name, domains), strict=True):
                if key and name and mapping.setdefault(key, name).casefold() != name.casefold():
                    raise InputError(
                        f"{source} gives '{key}' both '{mapping[key]}' and '{name}'; keep one"
                    )
    return mapping
