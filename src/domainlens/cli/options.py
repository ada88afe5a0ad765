"""Options that several commands share."""

import csv
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from domainlens.errors import InputError

if TYPE_CHECKING:
    from domainlens.corpora.settings import Columns

Json = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]
Keep = Annotated[str, Option(help="SVCCA's share of variance (0.99) or number of directions (68).")]
TextColumn = Annotated[
    list[str] | None,
    Option(help="The text's column: a name, a dotted path or a number. Repeat to join several."),
]
DomainColumn = Annotated[str | None, Option(help="The column that defines the domains.")]
DomainPattern = Annotated[
    str | None,
    Option(
        help="A regular expression whose first group is the domain, or `host` for a link's host. "
        "It is searched in --domain-column or, without that, in each file's path."
    ),
]
Domains = Annotated[list[str] | None, Option(help="The study's domains, with commas between them.")]
Header = Annotated[
    bool | None,
    Option("--header/--no-header", help="Whether CSV, TSV and Excel tables have a header."),
]
Per = Annotated[str | None, Option(help="In text files, one document per `line` or per `file`.")]
KeepOutliers = Annotated[bool, Option("--keep-outliers", help="Keep rows with a huge norm.")]
TextPath = Annotated[Path, Option(help="Text or chats: any file or folder that `corpus` reads.")]
Documents = Annotated[int, Option(min=1, help="At most this many per domain.")]
MaxLength = Annotated[int, Option(min=4, help="Longer documents are cut.")]
Revisions = Annotated[str | None, Option(help="Of a model on the hub, such as step0,step1000.")]
Pool = Annotated[
    Literal["token", "last", "mean"],
    Option(help="A row for each token, or one for each document: its last token or its mean."),
]
Quoting = Annotated[bool, Option(help="Whether quotes enclose cells in CSV and TSV files.")]


def parse_keep(text: str) -> int | float:
    from domainlens.similarity.measures import checked_keep

    try:
        return checked_keep(int(text) if text.isdigit() else float(text))
    except ValueError:
        raise InputError(f"--keep is {text}; give a share in (0, 1] or a whole number") from None


def parse_columns(
    text: list[str] | None,
    domain: str | None,
    per: Any,
    quoting: bool,
    pattern: str | None = None,
    header: bool | None = None,
) -> "Columns":
    from pydantic import ValidationError

    from domainlens.corpora.settings import Columns

    if per not in (None, "line", "file"):
        raise InputError(f"--per is {per}; give line or file")
    try:
        return Columns(
            text=text or None,
            domain=domain,
            pattern=pattern,
            per=per,
            header=header,
            quoting=quoting,
        )
    except ValidationError as error:
        raise InputError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None


def parse_domains(values: list[str] | None) -> list[str] | None:
    """As in CSV, a name with a comma goes in double quotes."""
    rows = csv.reader(values or (), skipinitialspace=True)
    names = {name.strip().casefold(): name.strip() for row in rows for name in row if name.strip()}
    return list(names.values()) or None


def listed(text: str | None) -> list[str]:
    return [part.strip() for part in (text or "").split(",") if part.strip()]


def text_record(path: Path, read: "Columns", documents: int) -> dict[str, Any]:
    """What a page says of the text that made it."""
    chosen = read.model_dump(exclude_defaults=True)
    return {"text": str(path), "documents per domain": documents, "read": chosen}
