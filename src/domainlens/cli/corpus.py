"""The commands that read a user's corpus: to describe it, and to start a study."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from domainlens.cli.options import DomainColumn, Json, Per, Quoting, TextColumn, parse_columns
from domainlens.cli.output import print_json, print_table


def corpus(
    path: Path,
    text_column: TextColumn = None,
    domain_column: DomainColumn = None,
    per: Per = None,
    quoting: Quoting = True,
    as_json: Json = False,
) -> None:
    """Show what a corpus holds, before hours are spent on it."""
    from domainlens.corpora.overview import describe

    found = describe(path, parse_columns(text_column, domain_column, per, quoting))
    if as_json:
        print_json(found)
        return
    rows = [{"domain": name, **domain} for name, domain in found["domains"].items()]
    counts = ["rows", "empty", "duplicate", "documents", "sampled", "shared", "tokens"]
    print_table(rows, ["domain", *counts, "specific_words"])
    print()
    print_table(
        (
            {
                **row,
                "specific": ", ".join(row["specific"][:4]),
                "sample": "".join(row["sample"][:1])[:70],
            }
            for row in rows
        ),
        ["domain", "specific", "sample"],
    )
    for kind, count in found["left_out"].items():
        print(f"Left out: {count} rows ({kind.replace('_', ' ')})")
    if skipped := found["skipped_files"]:
        print(f"Skipped {len(skipped)} files that are no corpus, such as {skipped[0]!r}")


def init(
    folder: Annotated[Path, Argument(metavar="DIR")],
    preset: str = "quick",
    corpus: Annotated[
        Path | None, Option(help="Fill in domains and sizes from this corpus.")
    ] = None,
    text_column: TextColumn = None,
    domain_column: DomainColumn = None,
    per: Per = None,
    quoting: Quoting = True,
) -> None:
    """Make a study repository: git, DVC and parameters."""
    from domainlens.pipeline.repository import create
    from domainlens.studies.domains.fitting import fit_to_corpus

    read = parse_columns(text_column, domain_column, per, quoting)
    print(create(folder, preset, partial(fit_to_corpus, corpus, folder, read) if corpus else None))
