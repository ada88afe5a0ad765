"""Self-contained HTML pages. Jinja escapes every value, so corpus text stays text."""

import base64
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from domainlens.files import write_json, write_text

Block = dict[str, Any]


@dataclass(frozen=True)
class Section:
    title: str
    summary: str
    claims: list[dict[str, Any]]
    blocks: list[Block]


def figure_block(title: str, caption: str, image: Path, folded: bool = False) -> Block:
    return {"title": title, "caption": caption, "image": image.as_posix(), "folded": folded}


def table_block(title: str, caption: str, table: pd.DataFrame, folded: bool = False) -> Block:
    return {
        "title": title,
        "caption": caption,
        "folded": folded,
        "columns": [str(column).replace("_", " ") for column in table.columns],
        "numeric": [pd.api.types.is_numeric_dtype(kind) for kind in table.dtypes],
        "rows": [[_cell(value) for value in row] for row in table.itertuples(index=False)],
    }


def _cell(value: Any) -> str:
    if value is None or pd.isna(value):
        return "\u2013"
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if pd.api.types.is_integer(value):
        return f"{value:,}"
    return f"{value:.3f}" if isinstance(value, float) else str(value)


def write_page(path: Path, title: str, sections: list[Section], diff_link: str = "") -> None:
    pages = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    pages.filters["cell"] = _cell
    pages.filters["embed"] = lambda image: base64.b64encode(Path(image).read_bytes()).decode()
    template = pages.get_template("page.html.jinja")
    write_text(path, template.render(title=title, sections=sections, diff_link=diff_link))


def publish_section(folder: Path, section: Section) -> None:
    """A study's own page, and its part of the page that shows all studies."""
    write_json(folder / "section.json", asdict(section))
    write_page(folder / "index.html", section.title, [section], "../diff.html")
