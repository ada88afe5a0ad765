"""Self-contained HTML pages. Jinja escapes every value, so corpus text stays text."""

import base64
import gzip
import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from domainlens.files import write_json, write_text
from domainlens.reporting.blocks import EXPLORE, QUESTIONS, Block, Section, cell
from domainlens.reporting.sentences import verdict_findings
from domainlens.settings import flatten
from domainlens.tracking.revisions import head_commit

__all__ = ["Section", "publish_section", "write_page"]

CLAIMS = "The claims"


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


@cache
def _plotting_library() -> str:
    """Compressed, which saves each page 3 MB."""
    from plotly.offline import get_plotlyjs

    return _base64(gzip.compress(get_plotlyjs().encode(), 5, mtime=0))


def _groups(section: Section) -> dict[str, list[Block]]:
    """The reader's questions come first, and a paper's claims after them."""
    groups: dict[str, list[Block]] = {QUESTIONS: [], EXPLORE: [], CLAIMS: []}
    for block in section.blocks[1:]:
        groups.setdefault(block.get("group", QUESTIONS), []).append(block)
    return {
        name: found
        for name, found in groups.items()
        if found or (name == CLAIMS and section.claims)
    }


def _about(claim: dict[str, Any], section: Section) -> list[Block]:
    return [block for block in section.blocks if re.search(rf"\b{claim['id']}\b", block["caption"])]


def write_page(
    path: Path, title: str, sections: Sequence[Section], diff_link: str = "", primer: bool = True
) -> None:
    """A page with a `diff_link` is a study repository's, and names its commit."""
    pages = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    pages.filters |= {"cell": cell, "groups": _groups, "about": _about, "flatten": flatten}
    pages.filters["embed"] = lambda file, kind: _base64(Path(file).with_suffix(kind).read_bytes())
    pages.filters["base64"] = lambda text: _base64(text.encode())
    explored = any("explorer" in block for section in sections for block in section.blocks)
    text = pages.get_template("page.html.jinja").render(
        title=title,
        sections=sections,
        diff_link=diff_link,
        primer=primer,
        claims_group=CLAIMS,
        version=version("domainlens"),
        commit=head_commit()[:7] if diff_link else "",
        library=_plotting_library() if explored else "",
    )
    write_text(path, text)


def publish_section(folder: Path, section: Section) -> None:
    """A study's own page, and its part of the page that shows all studies."""
    from domainlens.reporting.claims import claim_block

    claims = [
        claim | {"figure": claim_block(claim, folder / "figures")} for claim in section.claims
    ]
    findings = [*section.findings, *verdict_findings(claims)]
    section = replace(section, claims=claims, findings=findings)
    write_json(folder / "section.json", asdict(section))
    write_page(folder / "index.html", section.title, [section], "../diff.html")
