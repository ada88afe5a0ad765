"""Brings MLflow up to date from the files, with no gaps and no duplicates."""

import tempfile
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from tqdm import tqdm

from domainlens.files import read_json, repository_root
from domainlens.params import Params
from domainlens.studies import known_studies
from domainlens.tracking.connection import shared_address, short_mlflow_errors
from domainlens.tracking.figures import sealed_figures
from domainlens.tracking.record import Record, model_record
from domainlens.tracking.results import Results
from domainlens.tracking.revisions import commits_with_results
from domainlens.tracking.run_names import name_and_nest
from domainlens.tracking.store import CURRENT, Run, Store
from domainlens.tracking.study_runs import study_records

ARTIFACTS = "domainlens.artifacts"


@dataclass
class Synced:
    tag: str  # the one that selects this working copy's runs
    added: int = 0
    current: int = 0
    experiments: dict[str, str] = field(default_factory=dict)  # the id of each study's

    def __str__(self) -> str:
        return (
            f"MLflow: {self.added} runs added, {self.current} current (tags.`{self.tag}` = 'true')"
        )


def sync(params: Params, all_revisions: bool = False) -> Synced:
    commits = commits_with_results() if all_revisions else []
    earlier, built = {commit: Results.at(commit) for commit in commits}, Results.at(None)
    with short_mlflow_errors():
        store = Store()
        counts = Synced(store.current_here if shared_address() else CURRENT)
        with store.lock:
            for study in known_studies():
                history = {c: found[study] for c, found in earlier.items() if study in found}
                if study in params.studies or study in built or history:
                    mirror = _Mirror(store, study)
                    for commit, results in history.items():
                        mirror.log(study_records(results), results, commit)
                    counts.current += mirror.log_workspace(params, built.get(study))
                    counts.added += mirror.added
                    counts.experiments[study] = store.experiment(study)
                    name_and_nest(store, study, chain.from_iterable(mirror.runs.values()))
    return counts


class _Mirror:
    def __init__(self, store: Store, study: str) -> None:
        self.store, self.study, self.runs = store, study, store.own_runs(study)
        self.added = 0

    def log(
        self, records: list[Record], results: Results | None, commit: str | None = None
    ) -> list[Run]:
        logged = []
        for record in tqdm(records, desc=f"MLflow: {self.study}", delay=2):
            known = len(runs := self.runs[record.key])
            logged.append(self.store.upsert(record, runs, commit))
            self.added += len(runs) - known
        if results:
            # An earlier version logged fewer of the study's numbers.
            whole, points = logged[-1], records[-1].points()
            self.store.write(whole, [point for point in points if point[0] not in whole.metrics])
            self._attach(whole, results, figures=None if commit else sealed_figures(self.study))
        return logged

    def log_workspace(self, params: Params, results: Results | None) -> int:
        """Returns how many runs are current."""
        records = study_records(results) if results else []
        if self.study in params.studies:
            records = [*_unreported_models(params, self.study, records), *records]
        # Of two models of one name, the one on disk is newer than the one in the report.
        current = set({(r.kind, r.name): r.key for r in reversed(records)}.values())
        if Path.cwd().resolve() != repository_root():  # a temporary experiment is no workspace
            self.log(records, results)
            return len(current)
        marks = dict.fromkeys((CURRENT, self.store.current_here), "true")
        records = [replace(r, tags=r.tags | marks) if r.key in current else r for r in records]
        logged = zip(records, self.log(records, results), strict=True)
        held = {run.id for record, run in logged if record.key in current}
        for runs in self.runs.values():
            for run in runs:
                self.store.mark_current(run, run.id in held)
        return len(held)

    def _attach(self, run: Run, results: Results, figures: str | None) -> None:
        client = self.store.client
        if not {entry.path for entry in client.list_artifacts(run.id)} >= set(results.files):
            run.tags.pop(ARTIFACTS, None)
            with tempfile.TemporaryDirectory() as temporary:
                for name, content in results.files.items():
                    Path(temporary, name).write_bytes(content)
                client.log_artifacts(run.id, temporary)
        # Figures only: the page quotes the corpus, which a shared server should not get unasked.
        if figures and run.tags.get(ARTIFACTS) != figures:
            client.log_artifacts(run.id, f"reports/{self.study}/figures", "figures")
            self.store.write(run, tags={ARTIFACTS: figures})


def _unreported_models(params: Params, study: str, reported: list[Record]) -> list[Record]:
    """Models that were trained, restored or pulled since the report was built."""
    folders = known_studies()[study].model_folders(params.studies[study])
    files = [folder / "run.json" for folder in folders]
    records = [model_record(read_json(file)) for file in files if file.exists()]
    keys = {record.key for record in reported}
    return [record for record in records if record.key not in keys]
