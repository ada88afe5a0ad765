"""What one MLflow run should hold."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from domainlens.files import fingerprint

Point = tuple[str, float, int]  # name, value, step


@dataclass(frozen=True)
class Record:
    study: str
    kind: str
    key: str
    name: str
    params: dict[str, Any]
    content: str  # changes when the points do
    points: Callable[[], Iterable[Point]]
    tags: dict[str, str] = field(default_factory=dict)


def epoch_point(name: str, value: float, epoch: float) -> Point:
    """MLflow's steps are whole numbers, so parts of the first epoch go by percent."""
    if float(epoch).is_integer():
        return name, value, int(epoch)
    return f"first_epoch/{name}", value, round(100 * epoch)


def history_points(rows: Iterable[dict[str, float]]) -> list[Point]:
    return [
        epoch_point(name, value, row["epoch"])
        for row in rows
        for name, value in row.items()
        if name != "epoch"
    ]


def model_record(saved: dict[str, Any]) -> Record:
    """From the run.json of a model, or from its beginnings while it trains."""
    history = saved.get("history", [])
    points = history_points(history)
    for row in (row for row in history if row["epoch"] == saved["best_epoch"]):
        points += [("best_epoch", row["epoch"], 0), ("best_val_loss", row["val_loss"], 0)]
    name, params = " ".join(saved["labels"].values()), saved["labels"] | saved["params"]
    return Record(
        saved["study"], "model", saved["key"], name, params, fingerprint(points), lambda: points
    )
