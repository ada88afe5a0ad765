"""dvc.yaml: which version of the code it was written for, and which studies it builds."""

import re
from collections.abc import Collection
from pathlib import Path

from domainlens.errors import InputError
from domainlens.files import write_text
from domainlens.stages.declarations import DEFINITION
from domainlens.studies import known_studies

# Raised whenever a stage's command, parameters or source paths change. The first had no such line.
LAYOUT = "# domainlens layout 3"
OFF = "#~"


def has_current_layout(definition: Path = DEFINITION) -> bool:
    if not definition.exists():
        raise InputError(
            "there is no dvc.yaml here; go to a study repository, or `domainlens init`"
        )
    return LAYOUT in definition.read_text(encoding="utf-8").splitlines()


def require_current_layout(definition: Path = DEFINITION) -> None:
    if not has_current_layout(definition):
        raise InputError(
            "this study was made by another version of domainlens; run `domainlens upgrade`, "
            "which keeps your parameters and trains nothing"
        )


def with_studies(definition: str, studies: Collection[str]) -> str:
    """DVC cannot read stages whose parameters are missing. So the lines from `# >>> NAME` to
    `# <<< NAME` are comments for as long as params.yaml has no such section."""

    def switched(block: re.Match[str]) -> str:
        lines = [line.removeprefix(OFF) for line in block["body"].splitlines(keepends=True)]
        on = block["name"] in studies or block["name"] not in known_studies()
        return block["start"] + "".join(line if on else OFF + line for line in lines)

    pattern = r"(?P<start>^ *# >>> (?P<name>\w+)\n)(?P<body>.*?)(?=^ *# <<< (?P=name)$)"
    text = re.sub(pattern, switched, definition, flags=re.MULTILINE | re.DOTALL)
    # DVC rejects a key `plots` with nothing under it.
    text = text.replace(f"\n{OFF}plots:\n", "\nplots:\n")
    return re.sub(r"\nplots:\n(?=(?: *#.*\n)*\Z)", f"\n{OFF}plots:\n", text)


def match_studies(studies: Collection[str]) -> None:
    text = DEFINITION.read_text(encoding="utf-8")
    if (matched := with_studies(text, studies)) != text:
        write_text(DEFINITION, matched)
