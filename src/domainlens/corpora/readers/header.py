"""Where a table starts among the first rows of a file, and whether it starts with a header."""

from collections import Counter
from dataclasses import dataclass

import regex

from domainlens.corpora.readers.table import plain

SEARCHED_ROWS = 100
# A title can have as many cells as a row of the table, but there are few such lines.
MOST_TITLES = 5
LONGEST_NAME = 80
_NUMBER = regex.compile(r"[-+]?\d[\d.,]*")
_NAME = regex.compile(r"(?:[\w.#/()-]{1,30}(?: |$)){0,4}")

Row = list[str]


@dataclass(frozen=True)
class FirstRow:
    place: int
    is_header: bool
    # Of several ways to cut the lines into cells, the one with the greatest evidence is right.
    evidence: tuple[int, ...]


def filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def first_row(rows: list[Row], expected: set[str], header: bool | None) -> FirstRow:
    """`expected` holds plain column names. `header` is the user's word, if there is one."""
    rows = [[cell.strip() for cell in row] for row in rows]
    widths = Counter(len(row) for row in rows if filled(row) > 1)
    width, agreeing = widths.most_common(1)[0] if widths else (1, 0)
    if 2 * agreeing < sum(len(row) == 1 and filled(row) for row in rows) - MOST_TITLES:
        width, agreeing = 1, 0
    full = [n for n, row in enumerate(rows) if len(row) >= width and filled(row) >= min(width, 2)]
    searched = 0 if header is False else full[MOST_TITLES] if full[MOST_TITLES:] else len(rows)
    named = []
    for place, row in enumerate(rows[:searched]):
        known = sum(plain(cell) in expected for cell in row)
        stands_out = filled(row) > 1 or place == 0 or not filled(rows[place - 1])
        below = rows[place + 1 :]
        if known and stands_out and (header or not _is_data(row, below, known)):
            # A lone word gives way to a later line of several names, since it may be a title.
            named.append(FirstRow(place, True, (1, filled(row) > 1, known)))
    if named:
        return max(named, key=lambda found: found.evidence[1])
    place = full[0] if full else 0
    if header is None and rows:
        names = all(map(_NAME.fullmatch, rows[place]))
        header = names and not _is_data(rows[place], rows[place + 1 :], known=0)
    return FirstRow(place, bool(header), (0, agreeing, width))


def _is_data(row: Row, below: list[Row], known: int) -> bool:
    """A column's name does not come again among its values, and is seldom a number or a text."""
    others = (other for other in below if list(map(plain, other)) != list(map(plain, row)))
    if any(a and a == b for other in others for a, b in zip(row, other, strict=False)):
        return known < filled(row) or known < 2
    return known < 2 and any(len(cell) > LONGEST_NAME or _NUMBER.fullmatch(cell) for cell in row)
