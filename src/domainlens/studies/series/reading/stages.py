"""The stage that always runs, to look for new checkpoints."""

from pathlib import Path

from domainlens.files import read_json, repository_root, scratch, write_json
from domainlens.stages.stage import Stage
from domainlens.studies.series.grid import COMMITS, STATES, TEXT
from domainlens.studies.series.reading.collecting import Collection
from domainlens.studies.series.reading.identities import Identities


def series_states(stage: Stage) -> None:
    study, hashes = stage.settings, scratch("series") / "hashes.json"
    identities = Identities(_saved(COMMITS), _saved(hashes))
    collection = Collection(STATES, read_json(TEXT), study.reading, identities, stage.key)
    before = list(collection.manifest.steps) if collection.manifest.code == stage.key else []
    try:
        collection.update(study.sources, study.revisions, repository_root())
    finally:
        write_json(COMMITS, identities.commits)
        write_json(hashes, identities.hashes)
    new = [step.checkpoint for step in collection.manifest.steps if step not in before]
    print(f"The series has {len(collection.manifest.steps)} checkpoints.", end=" ")
    print(f"New: {', '.join(new) or 'none'}.")


def _saved(file: Path) -> dict[str, str]:
    return read_json(file) if file.exists() else {}
