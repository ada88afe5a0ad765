"""Brings MLflow up to date from the files, with no gaps and no duplicates."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from domainlens.files import file_sha256, fingerprint, read_json, repository_root
from domainlens.params import Params
from domainlens.studies import known_studies
from domainlens.tracking.records import study_records
from domainlens.tracking.results import Results
from domainlens.tracking.revisions import commits_with_results
from domainlens.tracking.store import CURRENT, Record, Store, model_record

ARTIFACTS = "domainlens.artifacts"


@dataclass
class Synced:
    added: int = 0
    current: int = 0

    def __str__(self) -> str:
        return f"MLflow: {self.added} runs added, {self.current} current"


def sync(params: Params, all_revisions: bool = False) -> Synced:
    store, counts = Store(), Synced()
    commits = commits_with_results() if all_revisions else []
    built = [*((commit, Results.at(commit)) for commit in commits), (None, Results.at(None))]
    with store.lock:
        for study in known_studies():
            if study not in params.studies and not any(study in found for _, found in built):
                continue
            runs = store.runs(study)
            known = set(runs)
            for commit, found in built:
                results = found.get(study)
                records = study_records(results) if results else []
                if not commit and study in params.studies:
                    records = [*_unreported_models(params, study, records), *records]
                for record in tqdm(records, desc=f"MLflow: {study}", delay=2):
                    runs[record.key] = store.upsert(record, runs.get(record.key), commit)
                    if commit:  # the next revision must see what this one wrote
                        runs[record.key] = store.client.get_run(runs[record.key].info.run_id)
                if results:
                    _attach(store, runs[results.key], results, with_figures=not commit)
            # A temporary experiment is not the workspace. Of two models of one name, the one on
            # disk is newer than the one in the report.
            current = set({(r.kind, r.name): r.key for r in reversed(records)}.values())
            if Path.cwd().resolve() == repository_root():
                for key, run in runs.items():
                    store.tag(run, {CURRENT: str(key in current).lower()})
            counts.added += len(runs.keys() - known)
            counts.current += len(current)
    return counts


def _unreported_models(params: Params, study: str, reported: list[Record]) -> list[Record]:
    """Models that were trained, restored or pulled since the report was built."""
    folders = known_studies()[study].model_folders(params.studies[study])
    files = [folder / "run.json" for folder in folders]
    records = [model_record(read_json(file)) for file in files if file.exists()]
    keys = {record.key for record in reported}
    return [record for record in records if record.key not in keys]


def _attach(store: Store, run: Any, results: Results, with_figures: bool) -> None:
    folder, identifier = Path("reports", results.study), run.info.run_id
    if not {entry.path for entry in store.client.list_artifacts(identifier)} >= set(results.files):
        run.data.tags.pop(ARTIFACTS, None)
        with tempfile.TemporaryDirectory() as temporary:
            for name, content in results.files.items():
                Path(temporary, name).write_bytes(content)
            store.client.log_artifacts(identifier, temporary)
    # Figures only: the page quotes the corpus, which a shared server should not get unasked.
    figures = sorted(folder.glob("figures/*.png")) if with_figures else []
    drawn = fingerprint(list(map(file_sha256, figures)))
    if figures and run.data.tags.get(ARTIFACTS) != drawn:
        store.client.log_artifacts(identifier, str(folder / "figures"), "figures")
        store.tag(run, {ARTIFACTS: drawn})
