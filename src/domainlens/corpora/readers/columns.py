"""Which of a table's columns hold the text and the domain."""

from typing import NoReturn

from domainlens.corpora.readers.table import Table, plain
from domainlens.corpora.settings import Columns
from domainlens.errors import InputError

# The first tier with a match decides; two matches in one tier are a question for the user.
TEXT_NAMES = (
    {"text", "reviewtext"},
    {"messages", "conversation", "conversations"},
    {"body", "content", "review", "reviewbody", "document", "article", "sentence", "passage"}
    | {"comment", "post", "message", "tweet", "abstract"},
)
DOMAIN_NAMES = (
    {"domain"},
    {"category", "topic", "genre", "subreddit", "newsgroup", "productcategory"},
    {"label", "class", "group", "section", "source"}
    | {"metasetname", "metapilesetname", "metaredpajamasetname"},
)


def expected_names(read: Columns) -> set[str]:
    """Plain names that mark a line as a header."""
    named = {*(read.text or ()), read.domain_column or ""}
    names = {plain(name) for name in named if not name.isdecimal()} - {""}
    return names.union(*TEXT_NAMES, *DOMAIN_NAMES)


def text_columns(table: Table, place: str, read: Columns) -> list[str]:
    if read.text:
        return [named_column(table, name, place) for name in read.text]
    if found := _guess(table, TEXT_NAMES, "text", place):
        return [found]
    candidates = [column for column in table.columns if not column.isdecimal()] or table.columns
    return candidates if len(candidates) == 1 else _ask(table, table.columns, "text", place)


def domain_column(table: Table, place: str, read: Columns, has_fallback: bool) -> str | None:
    """None leaves it to the name of the file or folder."""
    if read.domain_column:
        return named_column(table, read.domain_column, place)
    if not has_fallback:
        found = _guess(table, DOMAIN_NAMES, "domain", place)
        return found or _ask(table, table.columns, "domain", place)
    # Beside a file or folder name, `label` is more likely a sentiment than a domain.
    return None if read.pattern else _guess(table, DOMAIN_NAMES[:2], "domain", place)


def named_column(table: Table, name: str, place: str) -> str:
    """By its name, its dotted path or its number, from 1."""
    matches = [column for column in table.columns if plain(column) == plain(name)]
    if not matches and name.isdecimal() and 1 <= int(name) <= len(table.columns):
        name = table.columns[int(name) - 1]
        matches = [column for column in table.columns if column == name]
    if len(matches) != 1 and matches.count(name) != 1:
        raise InputError(
            f"{place} has {len(matches) or 'no'} columns called '{name}'; "
            f"its columns are {_listed(table, table.columns)}"
        )
    return name if name in matches else matches[0]


def _guess(table: Table, tiers: tuple[set[str], ...], role: str, place: str) -> str | None:
    for tier in tiers:
        matches = [column for column in table.columns if plain(column) in tier]
        if len(matches) > 1:
            _ask(table, matches, role, place)
        if matches:
            return matches[0]
    return None


def _ask(table: Table, columns: list[str], role: str, place: str) -> NoReturn:
    raise InputError(
        f"{place}: which column holds the {role}: {_listed(table, columns)}? "
        f"Give its name or number with --{role}-column (read.{role} in params.yaml)"
    )


def _listed(table: Table, columns: list[str]) -> str:
    if table.start and not table.start.is_header:
        return (
            f"1 to {len(columns)} (line {table.start.line} is no header, unless you add --header)"
        )
    return ", ".join(repr(column[:40]) for column in columns[:20])
