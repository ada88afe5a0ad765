"""The commands that read a user's corpus: to describe it, and to start a study."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from domainlens.cli.options import (
    DomainColumn,
    DomainPattern,
    Domains,
    Header,
    Json,
    Per,
    Quoting,
    Revisions,
    TextColumn,
    listed,
    parse_columns,
    parse_domains,
)
from domainlens.cli.output import print_json, print_table
from domainlens.errors import InputError

if TYPE_CHECKING:
    from domainlens.studies.domains.fitting import Account

COUNTS = ["rows", "empty", "duplicate", "documents", "sampled", "repeated", "cut_off"]


def _print_account(account: "Account") -> None:
    rows = [{"domain": name, **counts} for name, counts in account.counts.items()]
    for row in rows:
        if "cut_off" in row:
            row["cut_off"] = f"{row['cut_off']:.1%}"
    print_table(rows, ["domain", *COUNTS])
    print("", *account.notes, sep="\n")


def corpus(
    path: Path,
    preset: Annotated[str, Option(help="The preset that `init` would fit to it.")] = "quick",
    domains: Domains = None,
    text_column: TextColumn = None,
    domain_column: DomainColumn = None,
    domain_pattern: DomainPattern = None,
    per: Per = None,
    header: Header = None,
    quoting: Quoting = True,
    as_json: Json = False,
) -> None:
    """Show what a corpus holds and what a study would make of it, before hours are spent."""
    from domainlens.corpora.overview import describe_words
    from domainlens.pipeline.presets import preset_text
    from domainlens.settings import parse_yaml
    from domainlens.studies.domains.fitting import fit_study

    read = parse_columns(text_column, domain_column, per, quoting, domain_pattern, header)
    account = fit_study(path, read, parse_yaml(preset_text(preset)), parse_domains(domains))
    words = describe_words(account.sample)
    if as_json:
        print_json(
            {
                "domains": {name: found | words[name] for name, found in account.counts.items()},
                "chosen": account.chosen,
                "left_out": dict(account.sample.left_out),
                "skipped_files": account.sample.skipped_files,
                "notes": account.notes,
            }
        )
        return
    _print_account(account)
    if account.obstacle:
        print(f"`init` would stop: {account.obstacle}.")
    print()
    rows = [{"domain": name, **found} for name, found in words.items()]
    for row in rows:
        row.update(specific=", ".join(row["specific"][:4]), sample="".join(row["sample"][:1])[:50])
    print_table(rows, ["domain", "shared", "tokens", "specific_words", "specific", "sample"])


def init(
    folder: Annotated[Path, Argument(metavar="DIR")],
    preset: Annotated[str | None, Option(help="By default quick or, for a series, pythia.")] = None,
    series: Annotated[
        list[str] | None,
        Option(help="Follow these checkpoints, as the command `series` does. It may be repeated."),
    ] = None,
    revisions: Revisions = None,
    corpus: Annotated[
        Path | None, Option(help="The text for a series, or else for the domain study alone.")
    ] = None,
    domains: Domains = None,
    text_column: TextColumn = None,
    domain_column: DomainColumn = None,
    domain_pattern: DomainPattern = None,
    per: Per = None,
    header: Header = None,
    quoting: Quoting = True,
) -> None:
    """Make a study repository: git, DVC and parameters."""
    from domainlens.pipeline.presets import preset_text
    from domainlens.pipeline.repository import create
    from domainlens.settings import parse_yaml
    from domainlens.studies.domains.fitting import fit_to_corpus
    from domainlens.studies.series.fitting import fit_to_series

    read = parse_columns(text_column, domain_column, per, quoting, domain_pattern, header)
    adapt, chosen = None, parse_domains(domains)
    preset = preset or ("pythia" if series else "quick")
    if followed := parse_yaml(preset_text(preset)).get("series"):
        steps = listed(revisions) or ([] if series else followed["revisions"])
        adapt = partial(
            fit_to_series, series or followed["sources"], steps, corpus, read, chosen, folder
        )
    elif series or revisions:
        raise InputError(f"the preset '{preset}' has no series; give --series, and no --preset")
    elif corpus:
        adapt = partial(fit_to_corpus, corpus, folder, read, domains=chosen, show=_print_account)
    if not corpus and (domains or read.model_dump(exclude_defaults=True)):
        raise InputError("these options describe a corpus; name it with --corpus")
    print(create(folder, preset, adapt))
