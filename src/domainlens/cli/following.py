"""The command that follows a series of checkpoints."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from domainlens.cli import options
from domainlens.cli.output import print_json, print_table
from domainlens.errors import InputError


def series(
    sources: Annotated[
        list[str],
        Argument(help="A Trainer's output folder, checkpoints or adapters, or a name on the hub."),
    ],
    text: options.TextPath,
    revisions: options.Revisions = None,
    out: Annotated[Path | None, Option(help="The folder for the page and its tables.")] = None,
    tokenizer: Annotated[str | None, Option(help="In place of the first checkpoint's.")] = None,
    layers: Annotated[str | None, Option(help="Such as 0,6,12. By default all.")] = None,
    documents: options.Documents = 1000,
    max_length: options.MaxLength = 512,
    batch_size: Annotated[int, Option(min=1)] = 16,
    keep: options.Keep = "0.99",
    directions: Annotated[int, Option(min=1, help="The number that svcca_fixed keeps.")] = 32,
    measures: Annotated[str, Option(help="With commas between them.")] = "svcca,cka",
    keep_outliers: options.KeepOutliers = False,
    pool: options.Pool = "token",
    text_column: options.TextColumn = None,
    domain_column: options.DomainColumn = None,
    per: options.Per = None,
    quoting: options.Quoting = True,
    domain_pattern: options.DomainPattern = None,
    header: options.Header = None,
    as_json: options.Json = False,
) -> None:
    """Follow checkpoints over their training: what changed, when, where and on which domain."""
    from domainlens.corpora.overview import read_texts
    from domainlens.models.architectures.operations.allocator import keep_freed_memory
    from domainlens.studies.series.comparing import compare_series
    from domainlens.studies.series.report.section import write_series_page

    out = out or _default_folder()
    read = options.parse_columns(text_column, domain_column, per, quoting, domain_pattern, header)
    try:
        chosen = list(map(int, options.listed(layers)))
    except ValueError:
        raise InputError(f"--layers is {layers}; give numbers, such as 0,6,12") from None
    keep_freed_memory()
    found = compare_series(
        sources,
        read_texts(text, read, documents),
        revisions=options.listed(revisions),
        tokenizer=tokenizer,
        layers=chosen,
        keep=options.parse_keep(keep),
        directions=directions,
        measures=options.listed(measures),
        max_length=max_length,
        batch_size=batch_size,
        keep_outliers=keep_outliers,
        pool=pool,
    )
    found.about["options"] |= options.text_record(text, read, documents)
    findings = write_series_page(found, out)
    if as_json:
        print_json(found.scores.to_dict("records"))
    else:
        print(f"Held-out {found.main_measure} against the final checkpoint:")
        table = found.grid("final").T.add_prefix("layer_")
        losses = found.losses[found.losses["domain"].isna()].set_index("step")
        table = losses[["checkpoint", "loss"]].join(table).reset_index()
        print_table(table.to_dict("records"), list(table))
        print("", *findings, sep="\n")
    print(f"{found.summary}\nWrote {out / 'index.html'}", file=sys.stderr)


def _default_folder() -> Path:
    """Not that of a tracked series, whose tables it would overwrite."""
    usual = Path("reports/series")
    return Path("reports/untracked_series") if (usual / "runs.json").exists() else usual
