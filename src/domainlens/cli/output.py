"""Printing rows as a table or as JSON."""

import json
import math
from collections.abc import Iterable, Sequence
from typing import Any


def _plain(value: Any) -> Any:
    """The value with None for each NaN, which JSON lacks."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return None if isinstance(value, float) and math.isnan(value) else value


def print_json(value: Any) -> None:
    print(json.dumps(_plain(value), indent=1))


def print_table(rows: Iterable[dict[str, Any]], columns: Sequence[str]) -> None:
    """Columns with nothing in them are left out."""

    def shown(value: Any) -> str:
        text = "" if value is None else f"{value:.4f}" if isinstance(value, float) else str(value)
        # Users' text must not steer the terminal.
        return "".join(letter if letter.isprintable() else " " for letter in text)

    table = _plain(list(rows))
    filled = [[name, *(shown(row.get(name)) for row in table)] for name in columns]
    padded = [[cell.ljust(max(map(len, c))) for cell in c] for c in filled if any(c[1:])]
    for line in zip(*padded, strict=True):
        print("  ".join(line).rstrip())
