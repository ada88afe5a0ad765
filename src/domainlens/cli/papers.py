"""The commands that check the domain paper's own figures."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from domainlens.cli.options import Json
from domainlens.cli.output import print_json, print_table


def claims(
    table: Annotated[Path, Argument(help="A CSV file: domain, capacity, data, layer, score.")],
    as_json: Json = False,
) -> None:
    """Verdicts on D3 to D5 for in-sample scores made elsewhere, such as the authors' logs."""
    from domainlens.studies.domains.published import published_claims

    found = published_claims(table)
    if as_json:
        print_json(found)
        return
    rows = (
        {"corpus": name, **claim, **part, **part["counts"]}
        for name, listed in found.items()
        for claim in listed
        for part in claim["parts"]
    )
    numbers = ["effect", "low", "high", "series", "monotone", "end_to_end"]
    print_table(rows, ["corpus", "id", "verdict", "reason", "leaning", "name", *numbers])


def untrained(
    text: Annotated[Path, Option(help="Text to read: any file or folder that `corpus` reads.")],
    documents: Annotated[int, Option(min=1)] = 500,
    as_json: Json = False,
) -> None:
    """The domain paper's baseline: two untrained BERT-base models, with the authors' settings."""
    from domainlens.corpora.overview import read_texts
    from domainlens.corpora.settings import Columns
    from domainlens.studies.domains.untrained import untrained_gap

    found = untrained_gap(read_texts(text, Columns(), documents), documents)
    print_json(found) if as_json else print_table([found], list(found))
