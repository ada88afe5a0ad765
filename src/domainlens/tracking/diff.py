"""How parameters, losses, scores and verdicts differ between revisions or runs."""

import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from domainlens.analysis.judging.tidy import KEYS
from domainlens.errors import InputError
from domainlens.settings import flatten
from domainlens.studies import known_studies
from domainlens.tracking.connection import short_mlflow_errors
from domainlens.tracking.results import Results, read_if_present
from domainlens.tracking.revisions import commit_of
from domainlens.tracking.store import IDENTITY, KIND, STUDY_RUN, Store

# The columns that tell a table's rows apart.
LABELS = ["id", "part", *KEYS, "domain_b", "against", "layer", "layer_b", "subset", "measure"]
LABELS += ["step", "reference"]


@dataclass(frozen=True)
class Version:
    name: str
    studies: dict[str, Results]
    run: dict[str, Any] = field(default_factory=dict)  # a model's or comparison's own values


def find_version(name: str) -> Version:
    """`workspace`, a git revision, a DVC experiment or an MLflow run id."""
    if name == "workspace" or (commit := commit_of(name)):
        version = Version(name, Results.at(None if name == "workspace" else commit))
    elif re.fullmatch(r"[0-9a-f]{32}", name):
        with short_mlflow_errors():
            version = _from_mlflow(name)
    else:
        raise InputError(f"'{name}' is no git revision, DVC experiment or MLflow run id")
    if not version.studies:
        raise InputError(
            f"'{name}' has no results; run `dvc repro`, and commit reports/ to keep them"
        )
    return version


def _from_mlflow(identifier: str) -> Version:
    store = Store()
    from mlflow.exceptions import MlflowException

    try:
        run = store.client.get_run(identifier)
    except MlflowException as error:
        raise InputError(f"MLflow has no run {identifier}: {error.message}") from None
    study, key = (
        store.client.get_experiment(run.info.experiment_id).name,
        run.data.tags.get(STUDY_RUN),
    )
    owner = run.data.tags.get(IDENTITY)
    wholes = [other for other in store.search(study, key) if other.finished] if key else []
    whole = min(wholes, key=lambda other: other.tags.get(IDENTITY) != owner, default=None)
    if not whole:
        return Version(identifier, {})
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(store.client.download_artifacts(whole.id, "", temporary))
        results = Results.read(study, lambda name: read_if_present(folder / name))
    own = run.data.params | run.data.metrics if run.data.tags[KIND] != "study" else {}
    return Version(
        f"{run.info.run_name} ({identifier[:8]})", {study: results} if results else {}, own
    )


def differences(before: Version, after: Version) -> dict[str, dict[str, pd.DataFrame]]:
    """For each study that both have, a table per kind of change."""
    found = {}
    for study in (s for s in before.studies if s in after.studies):
        both = before.studies[study], after.studies[study]
        final = known_studies()[study].tracking.final_scores
        found[study] = {
            "parameters": _changed(*(flatten({study: r.json("runs")["params"]}) for r in both)),
            **({"runs": _changed(before.run, after.run)} if before.run and after.run else {}),
            "verdicts": _moves([r.claim_parts() for r in both], "effect"),
            "scores": _moves([final(r.table("scores")) for r in both], "held_out"),
            "test_losses": _moves([r.table("test_losses") for r in both], "test_loss"),
            "losses": _moves([_best_losses(r) for r in both], "val_loss"),
        }
    if not found:
        raise InputError(f"'{before.name}' and '{after.name}' have no study in common")
    return found


def _best_losses(results: Results) -> pd.DataFrame:
    """None for a study that trains nothing."""
    losses = results.table("losses")
    return losses.query("best") if "best" in losses else pd.DataFrame(columns=["model", "val_loss"])


def _changed(before: dict[str, Any], after: dict[str, Any]) -> pd.DataFrame:
    rows = [
        (name, *(str(side.get(name, "(absent)")) for side in (before, after)))
        for name in before | after
        if before.get(name, ...) != after.get(name, ...)
    ]
    return pd.DataFrame(rows, columns=["name", "before", "after"])


def _moves(tables: list[pd.DataFrame], value: str) -> pd.DataFrame:
    # A label that only one version has cannot pair rows.
    keys = [key for key in dict.fromkeys(LABELS) if all(key in table for table in tables)]
    sides = [table[keys].astype(object).assign(row=range(len(table))) for table in tables]
    pairs = sides[0].merge(sides[1], "outer", keys)
    before, after = (
        table.reset_index(drop=True).reindex(pairs[row]).set_axis(pairs.index)
        for table, row in zip(tables, ("row_x", "row_y"), strict=True)
    )
    old, new = before[value].astype(float), after[value].astype(float)
    moves = pairs[keys].assign(before=old, after=new, change=new - old)
    moved = (old != new) & (old.notna() | new.notna())
    if "low" in before:
        halves = ((t["high"].astype(float) - t["low"].astype(float)) / 2 for t in (before, after))
        moves["interval"] = np.hypot(*halves)
        moves["beyond_interval"] = moves["change"].abs() > moves["interval"]
    for column in before.columns.intersection(["score", "verdict"]):
        moves[f"{column}_before"], moves[f"{column}_after"] = before[column], after[column]
        moved |= before[column].astype(object).fillna("") != after[column].astype(object).fillna("")
    return moves[moved].sort_values("change", key=abs, ascending=False, ignore_index=True)
