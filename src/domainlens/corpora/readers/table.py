"""What every tabular format is read as: column names, and batches of chosen columns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import regex

BATCH_ROWS = 4096

Batches = Iterator[list[list[Any]]]


@dataclass(frozen=True)
class Start:
    """Where a table begins in its file, below any title."""

    line: int
    is_header: bool

    def __str__(self) -> str:
        if self.is_header:
            return f"the header in line {self.line}"
        return f"no header and the first row in line {self.line}"


@dataclass(frozen=True)
class Table:
    """A nested field is named by its dotted path, and a column without a name by its number."""

    columns: list[str]
    read: Callable[[list[str]], Batches]
    start: Start | None = None  # in the formats that may lack a header


def plain(column: str) -> str:
    """A column name without letter case, spaces and punctuation."""
    return regex.sub(r"[\W_]+", "", column.casefold())


def with_class_names(values: list[Any], names: list[str] | None) -> list[Any]:
    """Class labels are stored as numbers, and -1 for none; people know them by name."""
    return list(map(dict(enumerate(names)).get, values)) if names else values
