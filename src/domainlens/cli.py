"""The `domainlens` command. Each subcommand imports what it needs, so that all start fast."""

import io
import json
import math
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from domainlens.errors import InputError, short_errors

if TYPE_CHECKING:
    from domainlens.config import Columns

app = typer.Typer(
    help="What a language model learns, where and when.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Json = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]
Keep = Annotated[str, Option(help="SVCCA's share of variance (0.99) or number of directions (68).")]
TextColumn = Annotated[list[str] | None, Option(help="The text's column; repeat to join several.")]
DomainColumn = Annotated[str | None, Option(help="The column that defines the domains.")]
Per = Annotated[str | None, Option(help="In text files, one document per `line` or per `file`.")]
Quoting = Annotated[bool, Option(help="Whether quotes enclose cells in CSV and TSV files.")]
SCORES = ["measure", "score", "chance", "held_out", "low", "high", "kept_a", "kept_b"]


def main() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with short_errors():
        app()


def _keep(text: str) -> int | float:
    from domainlens.similarity.measures import checked_keep

    try:
        return checked_keep(int(text) if text.isdigit() else float(text))
    except ValueError:
        raise InputError(f"--keep is {text}; give a share in (0, 1] or a whole number") from None


def _columns(text: list[str] | None, domain: str | None, per: Any, quoting: bool) -> "Columns":
    from domainlens.config import Columns

    if per not in (None, "line", "file"):
        raise InputError(f"--per is {per}; give line or file")
    return Columns(text=text or None, domain=domain, per=per, quoting=quoting)


def _plain(value: Any) -> Any:
    """The value with None for each NaN, which JSON lacks."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return None if isinstance(value, float) and math.isnan(value) else value


def _print_json(value: Any) -> None:
    print(json.dumps(_plain(value), indent=1))


def _print_table(rows: Iterable[dict[str, Any]], columns: Sequence[str]) -> None:
    """Columns with nothing in them are left out."""

    def shown(value: Any) -> str:
        text = "" if value is None else f"{value:.4f}" if isinstance(value, float) else str(value)
        # Users' text must not steer the terminal.
        return "".join(letter if letter.isprintable() else " " for letter in text)

    filled = [
        [name, *(shown(row.get(name)) for row in table)]
        for table in [_plain(list(rows))]
        for name in columns
    ]
    padded = [[cell.ljust(max(map(len, c))) for cell in c] for c in filled if any(c[1:])]
    for line in zip(*padded, strict=True):
        print("  ".join(line).rstrip())


@app.command()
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
    from domainlens.studies.stored import compare_files

    rows = compare_files(a, b, layer, _keep(keep), groups)
    if as_json:
        _print_json({row.pop("measure"): row for row in rows})
    else:
        _print_table(rows, [*SCORES, "rows", "note"])


@app.command()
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

    texts = read_texts(text, _columns(text_column, domain_column, per, quoting), documents)
    from domainlens.studies.pretrained import compare_models

    found = compare_models(
        a,
        b,
        texts,
        layers=layers.split(",") if layers else None,
        keep=_keep(keep),
        max_length=max_length,
        batch_size=batch_size,
        plain=plain,
        keep_outliers=keep_outliers,
    )
    if as_json:
        _print_json(found.scores.to_dict("records"))
    else:
        _print_table(
            found.scores.to_dict("records"), ["layer", "layer_b", *SCORES, "held_out_words", "note"]
        )
    print(found.summary, file=sys.stderr)
    if not plain:
        from domainlens.reporting.models_page import write_models_page

        print(f"Wrote {write_models_page(found, a, b, out)}", file=sys.stderr)


@app.command()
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

    found = describe(path, _columns(text_column, domain_column, per, quoting))
    if as_json:
        _print_json(found)
        return
    rows = [{"domain": name, **domain} for name, domain in found["domains"].items()]
    counts = ["rows", "empty", "duplicate", "documents", "sampled", "shared", "tokens"]
    _print_table(rows, ["domain", *counts, "specific_words"])
    print()
    _print_table(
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


@app.command()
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

    print(create(folder, preset, corpus, _columns(text_column, domain_column, per, quoting)))


@app.command()
def preset(name: str) -> None:
    """Put a preset into params.yaml. Uncommitted edits are saved beside it."""
    from domainlens.pipeline.presets import apply_preset

    saved = apply_preset(name)
    print(f"params.yaml is now `{name}`" + (f"; your edits are in {saved}" if saved else ""))


@app.command()
def estimate(
    jobs: Annotated[int | None, Option(min=1, help="As for `run`.")] = None, as_json: Json = False
) -> None:
    """The models, tokens, disk and time that params.yaml needs on this hardware."""
    from domainlens.config import load_params
    from domainlens.pipeline.estimate import estimate_work
    from domainlens.pipeline.slots import slots

    params = load_params()
    shares = slots(params.launcher, jobs)
    os.environ.update(shares[0])
    found = estimate_work(params, len(shares))
    _print_json(found) if as_json else print(found["summary"])


@app.command()
def run(
    targets: Annotated[list[str] | None, Argument(help="Stages, such as `domains`.")] = None,
    jobs: Annotated[int | None, Option(min=1, help="By default one per core or GPU.")] = None,
    estimate: Annotated[bool, Option(help="Measure first how long training will take.")] = True,
) -> None:
    """`dvc repro`, with independent stages side by side."""
    from domainlens.pipeline.scheduler import run_pipeline

    run_pipeline(targets or [], jobs, estimate)


@app.command()
def sync(
    all_revisions: Annotated[
        bool, Option("--all-revisions", help="Also every commit and DVC experiment.")
    ] = False,
) -> None:
    """Bring MLflow up to date from the files."""
    from domainlens.config import load_params
    from domainlens.reporting import mirror

    print(mirror.sync(load_params(), all_revisions))


@app.command()
def diff(
    versions: Annotated[
        list[str], Argument(help="Git revisions, DVC experiments, MLflow run ids or `workspace`.")
    ],
    out: Path = Path("reports/diff.html"),
    as_json: Json = False,
) -> None:
    """Write a page that compares each later version with the first, or one with the workspace."""
    from domainlens.reporting.diff import find_version, write_diff

    names = versions if len(versions) > 1 else [*versions, "workspace"]
    changes = write_diff(list(map(find_version, names)), out)
    if as_json:
        _print_json(changes)
    for change in () if as_json else changes:
        beyond = sum(row["beyond_interval"] for row in change["scores"])
        print(f"{change['study']}: {change['from']} -> {change['to']}")
        _print_table(change["parameters"], ["name", "before", "after"])
        print(f"{len(change['losses'])} losses and {len(change['scores'])} scores moved, ", end="")
        print(f"{beyond} scores beyond their interval\n")
    print(f"Wrote {out}", file=sys.stderr)


@app.command()
def claims(
    table: Annotated[Path, Argument(help="A CSV file: domain, capacity, data, layer, score.")],
    as_json: Json = False,
) -> None:
    """Verdicts on D3 to D5 for in-sample scores made elsewhere, such as the authors' logs."""
    from domainlens.studies.domains.published import published_claims

    found = published_claims(table)
    if as_json:
        _print_json(found)
        return
    rows = (
        {"corpus": name, **claim, **part, **part["counts"]}
        for name, listed in found.items()
        for claim in listed
        for part in claim["parts"]
    )
    numbers = ["effect", "low", "high", "series", "monotone", "end_to_end"]
    _print_table(rows, ["corpus", "id", "verdict", "name", *numbers])


@app.command()
def untrained(
    text: Annotated[Path, Option(help="Text to read: any file or folder that `corpus` reads.")],
    documents: Annotated[int, Option(min=1)] = 500,
    as_json: Json = False,
) -> None:
    """The domain paper's baseline: two untrained BERT-base models, with the authors' settings."""
    from domainlens.config import Columns
    from domainlens.corpora.overview import read_texts
    from domainlens.studies.domains.untrained import untrained_gap

    found = untrained_gap(read_texts(text, Columns(), documents), documents)
    _print_json(found) if as_json else _print_table([found], list(found))
