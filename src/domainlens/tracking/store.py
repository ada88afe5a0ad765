"""The MLflow store, in which a run is found by its key and never written twice."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock

from domainlens.files import fingerprint, repository_root, scratch
from domainlens.tracking.revisions import head_commit

KEY, CONTENT, CURRENT = "domainlens.key", "domainlens.content", "domainlens.current"
KIND, STUDY_RUN = "domainlens.kind", "domainlens.study"
# Without this tag MLflow's pages take an experiment for one of traces.
OPEN_ON_RUNS = {"mlflow.experimentKind": "custom_model_development"}
BATCH_METRICS, BATCH_PARAMS = 1000, 100

Point = tuple[str, float, int]  # name, value, step


@dataclass(frozen=True)
class Record:
    """What a run should hold."""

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


class Store:
    def __init__(self) -> None:
        os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
        os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
        os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
        import mlflow

        root, given = repository_root(), os.environ.get("MLFLOW_TRACKING_URI")
        self._artifacts = None if given else root / "mlruns"
        self._entities, self._experiments = mlflow.entities, dict[str, str]()
        # Two first connections at once would corrupt a new database for good.
        self.lock = FileLock(scratch("locks") / "mlflow")
        with self.lock:
            self.client = mlflow.MlflowClient(given or f"sqlite:///{root / 'mlflow.db'}")

    def experiment(self, study: str) -> str:
        if study not in self._experiments:
            with self.lock:
                found = self.client.get_experiment_by_name(study)
                place = (self._artifacts / study).as_uri() if self._artifacts else None
                if found is None:
                    self._experiments[study] = self.client.create_experiment(
                        study, place, OPEN_ON_RUNS
                    )
                else:
                    self._experiments[study] = found.experiment_id
                    if found.lifecycle_stage == "deleted":
                        self.client.restore_experiment(found.experiment_id)
                    if place and place != found.artifact_location:
                        _relocate(found.artifact_location, place)
        return self._experiments[study]

    def runs(self, study: str, key: str | None = None) -> dict[str, Any]:
        """Our runs in the study's experiment by key: all of them, or the one with `key`."""
        query = f"tags.`{KEY}` = '{key}'" if key else f"tags.`{KEY}` != ''"
        found, token = dict[str, Any](), None
        while True:
            page = self.client.search_runs([self.experiment(study)], query, page_token=token)
            found |= {run.data.tags[KEY]: run for run in page}
            if not (token := page.token):
                return found

    def create(self, record: Record, commit: str | None = None) -> Any:
        tags = {
            KEY: record.key,
            KIND: record.kind,
            "mlflow.source.git.commit": commit or head_commit(),
        }
        tags["mlflow.source.name"] = "domainlens"
        if experiment := os.environ.get("DVC_EXP_NAME"):
            tags["dvc.experiment"] = experiment
        run = self.client.create_run(self.experiment(record.study), tags=tags, run_name=record.name)
        self._add_params(run, record.params)
        return self.client.get_run(run.info.run_id)

    def logged(self, run: Any) -> set[Point]:
        histories = (self.client.get_metric_history(run.info.run_id, n) for n in run.data.metrics)
        return {(point.key, point.value, point.step) for points in histories for point in points}

    def log(self, run: Any, points: Iterable[Point]) -> None:
        now = int(1000 * time.time())
        metrics = [self._entities.Metric(name, value, now, step) for name, value, step in points]
        for start in range(0, len(metrics), BATCH_METRICS):
            self.client.log_batch(run.info.run_id, metrics[start : start + BATCH_METRICS])

    def upsert(self, record: Record, run: Any, commit: str | None = None) -> Any:
        """Make `run`, which may be None or half written, equal to the record."""
        if run is None or run.data.tags.get(CONTENT) != record.content:
            points = list(record.points())
            logged = self.logged(run) if run else set()
            if not logged <= set(points):
                # The same inputs gave other numbers, as on other hardware. Files are the truth.
                self.client.delete_run(run.info.run_id)
                run, logged = None, set()
            run = run or self.create(record, commit)
            self.log(run, [point for point in points if point not in logged])
            self.client.set_terminated(run.info.run_id)
        self._add_params(run, record.params)
        self.tag(run, record.tags | {CONTENT: record.content})
        return run

    def tag(self, run: Any, tags: dict[str, str]) -> None:
        new = [self._entities.RunTag(k, v) for k, v in tags.items() if run.data.tags.get(k) != v]
        if new:
            self.client.log_batch(run.info.run_id, tags=new)

    def _add_params(self, run: Any, params: dict[str, Any]) -> None:
        missing = sorted(params.keys() - run.data.params.keys())
        new = [self._entities.Param(name, str(params[name])[:6000]) for name in missing]
        for start in range(0, len(new), BATCH_PARAMS):
            self.client.log_batch(run.info.run_id, params=new[start : start + BATCH_PARAMS])


def _relocate(old: str, new: str) -> None:
    """MLflow stores absolute artifact paths and has no call to change them after a move."""
    with closing(sqlite3.connect(Path(repository_root(), "mlflow.db"), timeout=60)) as db, db:
        for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
            db.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (old, new))
