"""DVC does not look behind a link to a folder unless dvc.yaml names the link itself."""

import json
import re
from pathlib import Path

from domainlens.files import visible_under, write_text
from domainlens.stages.declarations import DEFINITION, Declarations

MARK = "# a link, listed by domainlens"


def list_links(declared: Declarations, stage: str) -> bool:
    """Names the links in the user's folders that the stage reads. True if dvc.yaml changed."""
    before = text = DEFINITION.read_text(encoding="utf-8")
    for entry in declared.entries(stage, "deps"):
        made = entry.startswith("src/") or (not entry.startswith("${") and declared.writers(entry))
        if not made and "${item" not in entry:
            inside = visible_under(Path(declared.filled(entry)))
            text = _with_links(text, entry, [p for p in inside if p.is_symlink() and p.is_dir()])
    if text != before:
        write_text(DEFINITION, text)
    return text != before


def _with_links(text: str, entry: str, links: list[Path]) -> str:
    def listed(found: re.Match[str]) -> str:
        quoted = (json.dumps(link.as_posix(), ensure_ascii=False) for link in links)
        return found["entry"] + "".join(f"{found['indent']}- {name}  {MARK}\n" for name in quoted)

    pattern = rf"^(?P<entry>(?P<indent> +)- {re.escape(entry)}\n)(.*{re.escape(MARK)}\n)*"
    return re.sub(pattern, listed, text, flags=re.MULTILINE)
