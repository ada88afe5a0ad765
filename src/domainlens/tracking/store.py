"""One study's runs in an MLflow store that others may share. No run is ever deleted."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Self

from filelock import FileLock

from domainlens.files import repository_root, scratch
from domainlens.tracking.connection import connect, relocate_artifacts, shared_address
from domainlens.tracking.identity import study_identity, working_copy
from domainlens.tracking.record import Point, Record
from domainlens.tracking.revisions import commit_of, head_commit

KEY, CONTENT, CURRENT = "domainlens.key", "domainlens.content", "domainlens.current"
KIND, STUDY_RUN = "domainlens.kind", "domainlens.study"
IDENTITY, STARTED_BY = "domainlens.identity", "domainlens.copy"
COMMIT = "mlflow.source.git.commit"
# Without this tag MLflow's pages take an experiment for one of traces.
OPEN_ON_RUNS = {"mlflow.experimentKind": "custom_model_development"}
PARAM_LETTERS = 6000


@dataclass(eq=False)
class Run:
    """A run as it was read, with what we have written since."""

    id: str
    status: str
    tags: dict[str, str]
    started: int
    params: dict[str, str] = field(default_factory=dict)
    metrics: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, run: Any) -> Self:
        data = run.data
        return cls(
            run.info.run_id,
            run.info.status,
            dict(data.tags),
            run.info.start_time,
            dict(data.params),
            set(data.metrics),
        )

    @property
    def finished(self) -> bool:
        return CONTENT in self.tags


class Store:
    def __init__(self) -> None:
        self._shared, self._experiments = bool(shared_address()), dict[str, str]()
        self._head, self._commit_of = cache(head_commit), cache(commit_of)
        # Two first connections at once would corrupt a new database for good.
        self.lock = FileLock(scratch("locks") / "mlflow")
        with self.lock:
            self.client = connect()
            self.identity, copy = study_identity(), working_copy()
        self.copy = copy.name if self._shared else copy.first_name
        self.current_here = f"{CURRENT}.{self.copy}"

    def experiment(self, study: str) -> str:
        if study not in self._experiments:
            with self.lock:
                found = self.client.get_experiment_by_name(study)
                place = None if self._shared else (repository_root() / "mlruns" / study).as_uri()
                if found is None:
                    self._experiments[study] = self.client.create_experiment(
                        study, place, OPEN_ON_RUNS
                    )
                else:
                    self._experiments[study] = found.experiment_id
                    if found.lifecycle_stage == "deleted":
                        self.client.restore_experiment(found.experiment_id)
                    if place and place != found.artifact_location:
                        relocate_artifacts(found.artifact_location, place)
        return self._experiments[study]

    def search(self, study: str, key: str | None = None) -> Iterator[Run]:
        """The runs that domainlens made for anyone, oldest first."""
        query = f"tags.`{KEY}` = '{key}'" if key else f"tags.`{KEY}` != ''"
        experiments, token = [self.experiment(study)], None
        while True:
            page = self.client.search_runs(
                experiments, query, order_by=["attributes.start_time ASC"], page_token=token
            )
            yield from map(Run.of, page)
            if not (token := page.token):
                return

    def own_runs(self, study: str, key: str | None = None) -> defaultdict[str, list[Run]]:
        """By key. One key has several runs where the same inputs gave other numbers."""
        found = defaultdict[str, list[Run]](list)
        for run in list(self.search(study, key)):
            if IDENTITY not in run.tags and self._made_here(run):
                self.write(run, tags={IDENTITY: self.identity})
            if run.tags.get(IDENTITY) == self.identity:
                found[run.tags[KEY]].append(run)
        return found

    def _made_here(self, run: Run) -> bool:
        """Version 0.1 gave runs no identity, but their commit tells whose they are."""
        return not self._shared or bool((made := run.tags.get(COMMIT)) and self._commit_of(made))

    def unfinished(self, runs: list[Run]) -> Run | None:
        """Another copy's unfinished run may be training now, so only our own counts."""
        ours = (run for run in runs if run.tags.get(STARTED_BY, self.copy) == self.copy)
        return next((run for run in ours if not run.finished and run.status != "KILLED"), None)

    def create(self, record: Record, commit: str | None = None) -> Run:
        tags = record.tags | {KEY: record.key, KIND: record.kind, COMMIT: commit or self._head()}
        tags |= {IDENTITY: self.identity, STARTED_BY: self.copy, "mlflow.source.name": "domainlens"}
        if experiment := os.environ.get("DVC_EXP_NAME"):
            tags["dvc.experiment"] = experiment
        experiment = self.experiment(record.study)
        return Run.of(self.client.create_run(experiment, tags=tags, run_name=record.name))

    def logged(self, run: Run) -> set[Point]:
        histories = (self.client.get_metric_history(run.id, name) for name in run.metrics)
        return {(point.key, point.value, point.step) for points in histories for point in points}

    def upsert(self, record: Record, runs: list[Run], commit: str | None = None) -> Run:
        """The run that equals the record: one of `runs`, which have its key, or one more."""
        run, logged = self.unfinished(runs), set[Point]()
        if run and not (logged := self.logged(run)) <= set(record.points()):
            # An earlier attempt that gave other numbers, as on other hardware.
            self._end(run, "KILLED")
            run, logged = None, set()
        if not run:
            equal = [other for other in runs if other.tags.get(CONTENT) == record.content]
            run = min(equal, key=lambda other: self.current_here not in other.tags, default=None)
        if not run:
            runs.append(run := self.create(record, commit))
        if not run.finished:
            points = [point for point in record.points() if point not in logged]
            self.write(run, points, record.params)
            self._end(run, "FINISHED")
        self.write(run, params=record.params, tags=record.tags | {CONTENT: record.content})
        return run

    def mark_current(self, run: Run, current: bool) -> None:
        """Each working copy has a tag of its own, and the plain one says whether any is true."""
        own = {self.current_here: str(current).lower()}
        tags = own if current or self.current_here in run.tags else {}
        marks = (
            value for name, value in (run.tags | tags).items() if name.startswith(f"{CURRENT}.")
        )
        self.write(run, tags=tags | {CURRENT: str("true" in marks).lower()})

    def write(
        self,
        run: Run,
        points: Iterable[Point] = (),
        params: dict[str, Any] | None = None,
        tags: dict[str, str] | None = None,
    ) -> None:
        """The points, and those of the parameters and tags that the run lacks."""
        from mlflow.entities import Metric, Param, RunTag

        now = int(1000 * time.time())
        metrics = [Metric(name, value, now, step) for name, value, step in points]
        params = {
            name: str(value)[:PARAM_LETTERS]
            for name, value in (params or {}).items()
            if name not in run.params
        }
        tags = {name: value for name, value in (tags or {}).items() if run.tags.get(name) != value}
        if metrics or params or tags:
            # The client divides a large batch itself.
            self.client.log_batch(
                run.id,
                metrics,
                [Param(name, value) for name, value in params.items()],
                [RunTag(name, value) for name, value in tags.items()],
                synchronous=True,
            )
            run.metrics.update(metric.key for metric in metrics)
            run.params.update(params)
            run.tags.update(tags)

    def _end(self, run: Run, status: str) -> None:
        self.client.set_terminated(run.id, status)
        run.status = status
