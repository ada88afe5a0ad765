"""A training's losses in MLflow as they come. The files are the truth, so a failure is no loss."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from domainlens.tracking.store import CONTENT, Point, Store, history_points, model_record


class LiveRun:
    def __init__(self, record: dict[str, Any] | None) -> None:
        """Logs nothing without a record, or where MLflow is not installed."""
        self._store: Store | None = None
        self._logged: set[Point] = set()
        if record and find_spec("mlflow"):
            with self._tolerating_failure():
                self._store = store = Store()
                wanted = model_record(record)
                with store.lock:
                    found = store.runs(wanted.study, wanted.key).get(wanted.key)
                    self._run = found or store.create(wanted)
                self._logged = store.logged(self._run)

    @contextmanager
    def _tolerating_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._store = None
            print(
                f"MLflow is out of reach; `domainlens sync` will catch up: {error}", file=sys.stderr
            )

    def log(self, row: dict[str, float]) -> None:
        if self._store and CONTENT not in self._run.data.tags:
            with self._tolerating_failure():
                self._store.log(self._run, set(history_points([row])) - self._logged)

    def finish(self, record: dict[str, Any]) -> None:
        if store := self._store:
            with self._tolerating_failure(), store.lock:
                store.upsert(model_record(record), store.client.get_run(self._run.info.run_id))
