"""The commands that compare two activation files or two models."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from domainlens.cli.options import (
    DomainColumn,
    Json,
    Keep,
    Per,
    Quoting,
    TextColumn,
    parse_columns,
    parse_keep,
)
from domainlens.cli.output import print_json, print_table

SCORES = ["measure", "score", "chance", "held_out", "low", "high", "kept_a", "kept_b"]


def compare(
    a: Annotated[
        str, Argument(help="A .npy file, FILE.safetensors[:NAME], or stored activations.")
    ],
    b: str,
    layer: Annotated[
        int | None, Option(help="For stored activations; the last by default.")
    ] = None,
    keep: Keep = "0.99",
    groups: Annotated[Path | None, Option(help="A .npy file with each row's group.")] = None,
    as_json: Json = False,
) -> None:
    """Every measure for two activation files."""
    from domainlens.analysis.two_files import compare_files

    rows = compare_files(a, b, layer, parse_keep(keep), groups)
    if as_json:
        print_json({row.pop("measure"): row for row in rows})
    else:
        print_table(rows, [*SCORES, "rows", "note"])


def models(
    a: Annotated[str, Argument(help="A Hugging Face model, by name or folder.")],
    b: str,
    text: Annotated[Path, Option(help="Text to read: any file or folder that `corpus` reads.")],
    out: Annotated[Path, Option(help="The folder for the page and heat map.")] = Path(
        "reports/models"
    ),
    layers: Annotated[str | None, Option(help="The first model's layers, such as 0,6,12.")] = None,
    documents: Annotated[int, Option(min=1, help="At most this many per domain.")] = 1000,
    max_length: Annotated[int, Option(min=4, help="Longer documents are cut.")] = 512,
    batch_size: Annotated[int, Option(min=1)] = 16,
    keep: Keep = "0.99",
    plain: Annotated[bool, Option("--plain", help="Scores and chance alone, much faster.")] = False,
    keep_outliers: Annotated[bool, Option("--keep-outliers", help="Keep huge rows.")] = False,
    text_column: TextColumn = None,
    domain_column: DomainColumn = None,
    per: Per = None,
    quoting: Quoting = True,
    as_json: Json = False,
) -> None:
    """Compare any two Hugging Face encoders or decoders, layer by layer."""
    from domainlens.corpora.overview import read_texts

    texts = read_texts(text, parse_columns(text_column, domain_column, per, quoting), documents)
    from domainlens.analysis.two_models import compare_models

    found = compare_models(
        a,
        b,
        texts,
        layers=layers.split(",") if layers else None,
        keep=parse_keep(keep),
        max_length=max_length,
        batch_size=batch_size,
        plain=plain,
        keep_outliers=keep_outliers,
    )
    if as_json:
        print_json(found.scores.to_dict("records"))
    else:
        print_table(
            found.scores.to_dict("records"), ["layer", "layer_b", *SCORES, "held_out_words", "note"]
        )
    print(found.summary, file=sys.stderr)
    if not plain:
        from domainlens.reporting.models_page import write_models_page

        print(f"Wrote {write_models_page(found, a, b, out)}", file=sys.stderr)
