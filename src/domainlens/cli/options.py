"""Options that several commands share."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from domainlens.errors import InputError

if TYPE_CHECKING:
    from domainlens.corpora.settings import Columns

Json = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]
Keep = Annotated[str, Option(help="SVCCA's share of variance (0.99) or number of directions (68).")]
TextColumn = Annotated[list[str] | None, Option(help="The text's column; repeat to join several.")]
DomainColumn = Annotated[str | None, Option(help="The column that defines the domains.")]
Per = Annotated[str | None, Option(help="In text files, one document per `line` or per `file`.")]
Quoting = Annotated[bool, Option(help="Whether quotes enclose cells in CSV and TSV files.")]


def parse_keep(text: str) -> int | float:
    from domainlens.similarity.measures import checked_keep

    try:
        return checked_keep(int(text) if text.isdigit() else float(text))
    except ValueError:
        raise InputError(f"--keep is {text}; give a share in (0, 1] or a whole number") from None


def parse_columns(text: list[str] | None, domain: str | None, per: Any, quoting: bool) -> "Columns":
    from domainlens.corpora.settings import Columns

    if per not in (None, "line", "file"):
        raise InputError(f"--per is {per}; give line or file")
    return Columns(text=text or None, domain=domain, per=per, quoting=quoting)
