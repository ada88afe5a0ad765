"""The `domainlens` command. Each subcommand imports what it needs, so that all start fast."""

import atexit
import gc
import io
import os
import sys

import typer

from domainlens.cli.comparing import compare, models
from domainlens.cli.corpus import corpus, init
from domainlens.cli.following import series
from domainlens.cli.papers import claims, untrained
from domainlens.cli.repository import diff, estimate, preset, run, sync, ui, upgrade
from domainlens.errors import short_errors

app = typer.Typer(
    help="What a language model learns, where and when.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    compare,
    models,
    series,
    corpus,
    init,
    preset,
    upgrade,
    estimate,
    run,
    sync,
    ui,
    diff,
    claims,
    untrained,
):
    app.command()(command)


def main() -> None:
    # Importing torch or MLflow makes a million lasting objects, not worth searching for garbage.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with short_errors():
        app()
