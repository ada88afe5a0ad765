"""What a page is made of: sections, and in them figures, tables and explorers."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from domainlens.analysis.judging.tidy import as_csv

Block = dict[str, Any]
Finding = tuple[str, str]  # a sentence, and the id of the block or claim that shows it
EXPLORED = ["held_out", "low", "high", "score", "chance"]
QUESTIONS, EXPLORE, MORE, BACKGROUND = "In detail", "Explore", "More figures", "Text and models"


@dataclass(frozen=True)
class Section:
    title: str
    summary: str
    claims: list[dict[str, Any]]
    blocks: list[Block]  # the first is the picture that opens the section
    findings: list[Finding] = field(default_factory=list)
    trust: list[str] = field(default_factory=list)  # how far the findings can be trusted
    parameters: dict[str, Any] = field(default_factory=dict)


def _block(name: str, title: str, caption: str, folded: bool, **content: Any) -> Block:
    name = re.sub(r"\W+", "_", name)
    return {"id": name, "title": title, "caption": caption, "folded": folded, **content}


def grouped(group: str, blocks: Iterable[Block], folded: bool = False) -> list[Block]:
    return [block | {"group": group, "folded": folded or block["folded"]} for block in blocks]


def figure_block(
    title: str, caption: str, image: Path, inches: float, data: pd.DataFrame, folded: bool = False
) -> Block:
    content = {"image": image.as_posix(), "inches": inches, "csv": as_csv(data)}
    return _block(image.stem, title, caption, folded, **content)


def table_block(title: str, caption: str, table: pd.DataFrame, folded: bool = False) -> Block:
    return _block(
        title.lower(),
        title,
        caption,
        folded,
        columns=[str(column).replace("_", " ") for column in table.columns],
        numeric=[pd.api.types.is_numeric_dtype(kind) for kind in table.dtypes],
        rows=[[cell(value) for value in row] for row in table.itertuples(index=False)],
        csv=as_csv(table),
    )


def explorer_block(
    title: str, caption: str, scores: pd.DataFrame, across: Sequence[str], line: str
) -> Block:
    """A chart of scores whose view the reader chooses. Each column whose name is capitalised is a
    choice, in the order in which its values first come. `line` tells the curves apart, and any of
    `across` can be the horizontal axis. Rows that agree in all of them are averaged."""
    choices = [column for column in scores if column[0].isupper()]
    codes, levels = zip(*(pd.factorize(scores[column]) for column in choices), strict=True)
    means = scores[EXPLORED].groupby(list(codes)).mean().dropna(how="all")
    spec = {
        "levels": {
            name: list(map(str, found)) for name, found in zip(choices, levels, strict=True)
        },
        "codes": {name: means.index.get_level_values(n).tolist() for n, name in enumerate(choices)},
        "values": means.round(4).astype(object).where(means.notna(), None).to_dict("list"),
        "across": list(across),
        "line": line,
    }
    return _block(title.lower(), title, caption, False, explorer=spec, group=EXPLORE)


def with_floor_lines(scores: pd.DataFrame, name: str, floor_name: str) -> pd.DataFrame:
    """For an explorer: the columns `floor` and `floor_held_out` as rows, told apart by `Line`."""
    floors = scores.assign(score=scores["floor"], held_out=scores["floor_held_out"])
    floors[["low", "high", "chance"]] = float("nan")
    return pd.concat([scores.assign(Line=name), floors.assign(Line=floor_name)], ignore_index=True)


def cell(value: Any) -> str:
    if isinstance(value, list | dict):
        return str(value)
    if value is None or pd.isna(value):
        return "\u2013"
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if pd.api.types.is_integer(value):
        return f"{value:,}"
    return f"{value:.3f}" if isinstance(value, float) else str(value)
