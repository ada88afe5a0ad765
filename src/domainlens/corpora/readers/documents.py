"""Which column, folder or key gives each text and its domain."""

import statistics
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from domainlens.corpora.readers.sources import MAX_LINE_BYTES, Source, find_sources
from domainlens.corpora.readers.tabular import (
    BATCH_ROWS,
    TABLE_SUFFIXES,
    Table,
    open_table,
    plain,
)
from domainlens.corpora.settings import Columns, KeyTable
from domainlens.errors import InputError

# The first tier with a match decides; two matches in one tier are a question for the user.
TEXT_NAMES = (
    {"text", "reviewtext"},
    {"body", "content", "review", "reviewbody", "document", "article", "sentence", "passage"}
    | {"comment", "post", "message", "tweet", "abstract"},
)
DOMAIN_NAMES = (
    {"domain"},
    {"category", "topic", "genre", "subreddit", "newsgroup", "productcategory"},
    {"label", "class", "group", "section", "source"},
)
NOT_CORPUS = {"readme", "license", "licence", "changelog", "citation"}
MANY_FILES, SMALL_FILE_BYTES = 20, 64 << 10


@dataclass(frozen=True)
class Batch:
    """Texts, stripped and perhaps empty, with one domain name for all or one for each."""

    texts: list[str]
    domains: str | list[str]


def domain_name(value: Any) -> str:
    if isinstance(value, float):
        value = None if value != value else int(value) if value.is_integer() else value
    return "" if value is None else unicodedata.normalize("NFC", " ".join(str(value).split()))


def corpus_sources(paths: list[Path], read: Columns) -> tuple[list[Source], list[Source]]:
    """The files that hold documents, and those passed over."""
    table = Path(read.mapping.file).name if read.mapping else None
    used, skipped = list[Source](), list[Source]()
    for source in find_sources(paths):
        known = source.suffix in TABLE_SUFFIXES | {".txt", ".text", ".md", ""}
        aside = source.unpacked.stem.lower() in NOT_CORPUS or source.relative.name == table
        (used if known and not aside else skipped).append(source)
    if not used:
        raise InputError(
            f"{', '.join(map(str, paths))} holds no .txt, .csv, .tsv, .jsonl or .parquet file "
            "(plain, gzipped or zipped); save the corpus in one of these forms"
        )
    return used, skipped


def read_sources(
    sources: list[Source], read: Columns, folder: Path, *, need_domains: bool = True
) -> Iterator[Batch]:
    """`folder` is where the table of `read.mapping` lies."""
    by_group = defaultdict(list)
    for source in sources:
        by_group[source.group].append(source)
    mapping = _read_mapping(read.mapping, folder) if read.mapping else None
    named = {*(read.text or ()), read.mapping.key if read.mapping else read.domain or ""} - {""}
    expected = set(map(plain, named)).union(*TEXT_NAMES, *DOMAIN_NAMES)
    for group, members in by_group.items():
        per = read.per or _usual_unit(members)
        for source in members:
            if source.suffix not in TABLE_SUFFIXES:
                yield from _read_text(source, group, per)
                continue
            table = open_table(source, expected, read.quoting)
            if table.columns:
                fallback = group if len(by_group) > 1 or not need_domains else None
                yield from read_table(table, str(source), read, mapping, fallback)


def _usual_unit(sources: list[Source]) -> str:
    """A folder of many small files has a document per file; otherwise it is one per line."""
    small = statistics.median(source.size for source in sources) < SMALL_FILE_BYTES
    return "file" if small and len(sources) >= MANY_FILES else "line"


def _read_text(source: Source, group: str, per: str) -> Iterator[Batch]:
    lines, name = source.lines(), domain_name(group)
    if per == "line":
        while batch := list(islice(lines, BATCH_ROWS)):
            yield Batch([line.strip() for line in batch], name)
        return
    parts, size = [], 0
    for line in lines:
        parts.append(line)
        if (size := size + len(line)) > MAX_LINE_BYTES:
            raise InputError(
                f"{source} is one document of over {MAX_LINE_BYTES >> 20} MB; use --per line"
            )
    yield Batch(["".join(parts).strip()], name)


def read_table(
    table: Table, place: str, read: Columns, mapping: dict[str, str] | None, fallback: str | None
) -> Iterator[Batch]:
    """`fallback` names the domain if no column does; None makes that an error."""
    texts = [_named(table, name, place) for name in read.text or ()]
    if not texts:
        only = table.columns[0] if len(table.columns) == 1 else None
        texts = [_guess(table, TEXT_NAMES, "text", place) or only or _ask(table, "text", place)]
    if wanted := read.mapping.key if read.mapping else read.domain:
        domain: str | None = _named(table, wanted, place)
    else:
        # Beside a file or folder name, `label` is more likely a sentiment than a domain.
        domain = _guess(table, DOMAIN_NAMES[:2] if fallback else DOMAIN_NAMES, "domain", place)
        if not domain and not fallback:
            _ask(table, "domain", place)
    for columns in table.read([*texts, domain] if domain else texts):
        parts = [_as_texts(column, place) for column in columns[: len(texts)]]
        joined = (
            parts[0]
            if len(parts) == 1
            else ["\n".join(p).strip() for p in zip(*parts, strict=True)]
        )
        if not domain:
            yield Batch(joined, domain_name(fallback))
            continue
        try:
            names = {value: domain_name(value) for value in dict.fromkeys(columns[-1])}
        except TypeError:
            raise InputError(f"{place}: '{domain}' holds lists; choose another column") from None
        if mapping is not None:
            names = {value: mapping.get(name, "") for value, name in names.items()}
        yield Batch(joined, list(map(names.__getitem__, columns[-1])))


def _as_texts(column: list[Any], place: str) -> list[str]:
    try:
        return list(map(str.strip, column))
    except TypeError:
        if any(isinstance(value, list | dict | bytes) for value in column):
            raise InputError(f"{place}: the text column does not hold text; name another") from None
        return [value.strip() if type(value) is str else domain_name(value) for value in column]


def _named(table: Table, name: str, place: str) -> str:
    matches = [column for column in table.columns if plain(column) == plain(name)]
    if len(matches) != 1 and matches.count(name) != 1:
        raise InputError(
            f"{place} has {len(matches) or 'no'} columns called '{name}'; "
            f"its columns are {_listed(table.columns)}"
        )
    return name if name in matches else matches[0]


def _guess(table: Table, tiers: tuple[set[str], ...], role: str, place: str) -> str | None:
    for tier in tiers:
        matches = [column for column in table.columns if plain(column) in tier]
        if len(matches) > 1:
            _ask(Table(matches, table.read), role, place)
        if matches:
            return matches[0]
    return None


def _ask(table: Table, role: str, place: str) -> str:
    raise InputError(
        f"{place}: which column holds the {role}: {_listed(table.columns)}? "
        f"Name it with --{role}-column (read.{role} in params.yaml)"
    )


def _listed(columns: list[str]) -> str:
    return ", ".join(repr(column[:40]) for column in columns[:20])


def _read_mapping(wanted: KeyTable, folder: Path) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for source in find_sources([folder / wanted.file]):
        table = open_table(source, {plain(wanted.key), plain(wanted.domain)}, quoting=True)
        columns = [_named(table, name, str(source)) for name in (wanted.key, wanted.domain)]
        for keys, domains in table.read(columns):
            for key, name in zip(map(domain_name, keys), map(domain_name, domains), strict=True):
                if key and name and mapping.setdefault(key, name).casefold() != name.casefold():
                    raise InputError(
                        f"{source} gives '{key}' both '{mapping[key]}' and '{name}'; keep one"
                    )
    return mapping
