"""The tidy tables that claims, figures and MLflow read."""

from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import pandas as pd

from domainlens.analysis.measuring.replicates import BLOCK_COLUMNS
from domainlens.analysis.measuring.rows import SCORE_COLUMNS
from domainlens.files import read_json, replacing

KEYS = ["comparison", "domain", "task", "capacity", "data", "seed", "model"]
COUNTS = ["rows", "types", "kept_a", "kept_b", "directions"]
# Text from a corpus, which a spreadsheet must not take for a formula.
FREE_TEXT = ["word", "context", "mixed", "control", "text", "domain", "checkpoint", "identical_to"]


def as_csv(table: pd.DataFrame, free_text: Iterable[str] | None = None) -> str:
    """`free_text` names the columns to guard, if not all that hold text."""
    table = table.astype({column: "Int64" for column in COUNTS if column in table})
    texts = table.select_dtypes(exclude=["number", "bool"]).columns
    for column in texts if free_text is None else texts.intersection(list(free_text)):
        table[column] = table[column].astype(str).str.replace(r"^(\s*[=+\-@'])", r"'\1", regex=True)
    return str(table.to_csv(index=False, float_format="%.7g", lineterminator="\n"))


def write_table(table: pd.DataFrame, path: Path) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(as_csv(table, FREE_TEXT).encode())


def read_table(file: Path | IO[bytes]) -> pd.DataFrame:
    """Keys stay text, even `007` or `nan`; so does `epoch` where it can be `best`."""
    text = dict.fromkeys([*KEYS, *FREE_TEXT, "domain_b", "stands_out", "note", "epoch"], str)
    table = pd.read_csv(file, dtype=text, keep_default_na=False, na_values=[""])
    table = table.fillna({column: "" for column in text if column in table})
    for column in table.columns.intersection(FREE_TEXT):
        table[column] = table[column].str.removeprefix("'")
    if "epoch" in table and "best" not in set(table["epoch"]):
        table["epoch"] = table["epoch"].astype(float)
    return table


def write_scores(scores: pd.DataFrame, labels: list[str], folder: Path) -> None:
    """scores.csv, and replicates.csv with the per-block values of the same rows."""
    public = scores[scores["subset"] != "all_by_word"]
    write_table(public[[*labels, *SCORE_COLUMNS]], folder / "scores.csv")
    write_table(scores[[*labels, "measure", *BLOCK_COLUMNS]], folder / "replicates.csv")


def without_blocks(table: pd.DataFrame, value: str) -> pd.DataFrame:
    return table.drop(columns=BLOCK_COLUMNS, errors="ignore").rename(columns={"value": value})


def read_records(folders: list[Path]) -> tuple[list[dict[str, Any]], pd.DataFrame]:
    """The record of each trained model, and their losses by epoch."""
    records = [read_json(folder / "run.json") for folder in folders]
    losses = [
        record["labels"] | row | {"best": row["epoch"] == record["best_epoch"]}
        for record in records
        for row in record["history"]
    ]
    return records, pd.DataFrame(losses)
