"""A training's losses in MLflow as they come. The files are the truth, so a failure is no loss."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from domainlens.tracking.connection import SYNC_FOLLOWS, short_mlflow_errors
from domainlens.tracking.record import Point, history_points, model_record
from domainlens.tracking.store import Run, Store

# Connecting takes seconds, which a shorter training than this leaves to a sync that follows.
WATCHED_SECONDS = 60


class LiveRun:
    def __init__(self, record: dict[str, Any] | None) -> None:
        """Logs nothing without a record, or where MLflow is not installed."""
        self._record = model_record(record) if record and find_spec("mlflow") else None
        self._due = time.monotonic() + (WATCHED_SECONDS if SYNC_FOLLOWS in os.environ else 0)
        self._store: Store | None = None
        self._run: Run | None = None
        self._points, self._logged = set[Point](), set[Point]()
        self._send()

    def log(self, row: dict[str, float]) -> None:
        self._points.update(history_points([row]))
        self._send()

    def finish(self, saved: dict[str, Any]) -> None:
        if store := self._store:
            with self._tolerating_failure(), store.lock:
                record = model_record(saved)
                store.upsert(record, store.own_runs(record.study, record.key)[record.key])

    def _send(self) -> None:
        if not (record := self._record) or time.monotonic() < self._due:
            return
        with self._tolerating_failure():
            if not self._store:
                self._store = store = Store()
                with store.lock:
                    runs = store.own_runs(record.study, record.key)[record.key]
                    self._run = store.unfinished(runs)
                    # A repeat of a finished training gets a run only if it ends with other numbers.
                    if not self._run and not any(run.finished for run in runs):
                        self._run = store.create(record)
                self._logged = store.logged(self._run) if self._run else set()
            if self._run:
                self._store.write(self._run, self._points - self._logged, record.params)
                self._logged |= self._points

    @contextmanager
    def _tolerating_failure(self) -> Iterator[None]:
        try:
            with short_mlflow_errors():
                yield
        except Exception as error:
            self._record = self._store = None
            print(f"Training goes on without MLflow: {error}", file=sys.stderr)
