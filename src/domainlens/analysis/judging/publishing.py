"""The files that every study writes alike, and from which MLflow and the diff are made."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from domainlens.analysis.judging.tidy import write_table
from domainlens.files import write_json
from domainlens.stages.stage import Stage


def joined(files: Iterable[Path]) -> pd.DataFrame:
    return pd.concat(map(pd.read_parquet, files), ignore_index=True)


def publish_results(
    folder: Path,
    params: dict[str, Any],
    records: list[dict[str, Any]],
    losses: pd.DataFrame,
    claims: list[dict[str, Any]],
    metrics: dict[str, pd.Series],
) -> None:
    """Each of `metrics` becomes DVC metrics, named by its index."""
    write_table(losses, folder / "losses.csv")
    write_json(folder / "claims.json", claims)
    write_json(folder / "runs.json", {"params": params, "models": records})
    named = {
        name: {_dotted(keys): round(value, 4) for keys, value in values.dropna().items()}
        for name, values in metrics.items()
    }
    verdicts = {claim["id"]: claim["verdict"] for claim in claims}
    write_json(folder / "metrics.json", named | {"claims": verdicts})


def _dotted(keys: Any) -> str:
    return ".".join(map(str, keys)) if isinstance(keys, tuple) else str(keys)


def headline_metrics(stage: Stage, scores: pd.DataFrame) -> pd.Series:
    """The held-out scores that stand for the study, such as `science.last_layer`."""
    tracking = stage.tracking
    assert tracking.headline
    rows = tracking.headline(tracking.final_scores(scores))
    return rows.groupby(["line", rows["panel"].str.replace(" ", "_")])["held_out"].mean()
