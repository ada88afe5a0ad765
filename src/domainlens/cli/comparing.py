"""The commands that compare two activation files or two models."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from domainlens.cli.options import (
    Documents,
    DomainColumn,
    DomainPattern,
    Header,
    Json,
    Keep,
    KeepOutliers,
    MaxLength,
    Per,
    Pool,
    Quoting,
    TextColumn,
    TextPath,
    parse_columns,
    parse_keep,
    text_record,
)
from domainlens.cli.output import print_json, print_table

SCORES = ["measure", "score", "chance", "held_out", "low", "high", "kept_a", "kept_b"]


def compare(
    a: Annotated[
        str,
        Argument(
            help="A .npy file, a .safetensors, .npz or .pt file as FILE or FILE:NAME, or stored "
            "activations."
        ),
    ],
    b: str,
    layer: Annotated[
        int | None, Option(help="For stored activations; the last by default.")
    ] = None,
    keep: Keep = "0.99",
    groups: Annotated[str | None, Option(help="A file with each row's group.")] = None,
    mask: Annotated[
        str | None, Option(help="A file with the attention mask of (batch, tokens, width) arrays.")
    ] = None,
    keep_outliers: KeepOutliers = False,
    as_json: Json = False,
) -> None:
    """Every measure for two activation files."""
    from domainlens.analysis.two_files import compare_files
    from domainlens.similarity.huge_rows import left_out

    rows = compare_files(
        a,
        b,
        layer=layer,
        keep=parse_keep(keep),
        groups_file=groups,
        mask_file=mask,
        keep_outliers=keep_outliers,
    )
    if as_json:
        print_json({row.pop("measure"): row for row in rows})
    else:
        print_table(rows, [*SCORES, "rows", "note"])
    if outliers := rows[0]["outliers"]:
        counted = f"{rows[0]['rows']:,} rows; {left_out(outliers)}"
        print(f"{counted}. --keep-outliers keeps them.", file=sys.stderr)


def models(
    a: Annotated[str, Argument(help="A model or adapter: NAME, NAME@REVISION or a folder.")],
    b: str,
    text: TextPath,
    out: Annotated[Path, Option(help="The folder for the page and heat map.")] = Path(
        "reports/models"
    ),
    tokenizer: Annotated[
        list[str] | None,
        Option(help="For a model that has none in its folder. Given twice, one for each model."),
    ] = None,
    layers: Annotated[str | None, Option(help="The first model's layers, such as 0,6,12.")] = None,
    documents: Documents = 1000,
    max_length: MaxLength = 512,
    batch_size: Annotated[int, Option(min=1)] = 16,
    keep: Keep = "0.99",
    plain: Annotated[bool, Option("--plain", help="Scores and chance alone, much faster.")] = False,
    keep_outliers: KeepOutliers = False,
    pool: Pool = "token",
    text_column: TextColumn = None,
    domain_column: DomainColumn = None,
    per: Per = None,
    quoting: Quoting = True,
    domain_pattern: DomainPattern = None,
    header: Header = None,
    as_json: Json = False,
) -> None:
    """Compare any two Hugging Face encoders or decoders, layer by layer."""
    from domainlens.corpora.overview import read_texts

    columns = parse_columns(text_column, domain_column, per, quoting, domain_pattern, header)
    texts = read_texts(text, columns, documents)
    from domainlens.analysis.two_models import compare_models
    from domainlens.models.architectures.operations.allocator import keep_freed_memory

    keep_freed_memory()
    found = compare_models(
        a,
        b,
        texts,
        tokenizer=tokenizer,
        layers=layers.split(",") if layers else None,
        keep=parse_keep(keep),
        max_length=max_length,
        batch_size=batch_size,
        plain=plain,
        keep_outliers=keep_outliers,
        pool=pool,
    )
    if as_json:
        print_json(found.scores.to_dict("records"))
    else:
        print_table(
            found.scores.to_dict("records"),
            ["layer", "layer_b", *SCORES, "held_out_words", "floor", "note"],
        )
    print(found.summary, file=sys.stderr)
    if not plain:
        from domainlens.reporting.models_page import write_models_page

        found.options.update(text_record(text, columns, documents))
        print(f"Wrote {write_models_page(found, out)}", file=sys.stderr)
