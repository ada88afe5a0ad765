"""Brings a folder of states up to date with a series, reading only the checkpoints that are new."""

import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tqdm import tqdm

from domainlens.errors import InputError
from domainlens.files import fingerprint, retire
from domainlens.studies.series.grid import Manifest, Step
from domainlens.studies.series.reading.identities import Identities
from domainlens.studies.series.reading.listing import Listed, list_checkpoints
from domainlens.studies.series.settings import SeriesReading


class Collection:
    """A checkpoint that was read stays in the series after the Trainer has deleted it."""

    def __init__(
        self,
        folder: Path,
        text: Any,
        reading: SeriesReading,
        identities: Identities,
        code: str = "",
    ) -> None:
        self.folder, self.text, self.reading, self.identities = folder, text, reading, identities
        self.manifest = Manifest.load(folder)
        self.key = fingerprint(text, reading.model_dump(exclude={"batch_size"}))
        self.code = code
        self._reader: Any = None

    def update(self, sources: Sequence[str], revisions: Sequence[str], root: Path) -> None:
        manifest = self.manifest
        local = [s for s in manifest.steps if s.digest not in self.identities.commits.values()]
        listed = list_checkpoints(sources, revisions, root, [step.source for step in local])
        wanted = {
            Step(entry.step, entry.checkpoint, entry.source, self.identities.digest(entry)): entry
            for entry in listed
        }
        numbers = {step.step for step in wanted}
        gone = [s for s in local if s.source in sources and s.step not in numbers]
        refused = [row for row in manifest.left_out if any(_is(row, step) for step in wanted)]
        hopeful = [step for step in wanted if not any(_is(row, step) for row in refused)]
        first = min([*hopeful, *gone], key=lambda step: step.step, default=None)
        outdated = manifest.code != self.code and not gone
        if manifest.key != self.key or manifest.steps[:1] != [first] or outdated:
            self._start_over(bool(gone), len(listed))
        else:
            manifest.left_out = refused
            wanted = {step: wanted[step] for step in hopeful}
            for step in [s for s in manifest.steps if s not in wanted and s not in gone]:
                manifest.steps.remove(step)
                shutil.rmtree(step.under(self.folder), ignore_errors=True)
        new = [step for step in wanted if step not in self.manifest.steps]
        for step in tqdm(new, desc="Checkpoints", delay=2):
            self._read(step, wanted[step], listed, len(new) - new.index(step))
        self.manifest.save(self.folder)
        self._require_two()

    def _start_over(self, irreplaceable: bool, readable: int) -> None:
        if irreplaceable and readable < 2:
            raise InputError(
                "the text or the options changed, and the checkpoints are not here to be read "
                "again; correct series.sources, or undo the change"
            )
        if irreplaceable:
            place = retire(self.folder)
            print(f"Some checkpoints are gone; their states are kept in {place}", file=sys.stderr)
        with suppress(FileNotFoundError):
            shutil.rmtree(self.folder)
        self.folder.mkdir(parents=True)
        self.manifest = Manifest(self.key, self.code)

    def _read(self, step: Step, entry: Listed, listed: list[Listed], to_come: int) -> None:
        from domainlens.studies.series.reading.passes import LeftOutError, SeriesReader

        if not self._reader:
            names = list(map(self.identities.pinned, listed))
            self._reader = SeriesReader(self.folder, self.text, self.reading, self.manifest, names)
        try:
            self._reader.read(self.identities.pinned(entry), step, to_come)
            self.manifest.steps.append(step)
        except LeftOutError as error:
            print(f"{step.checkpoint} is left out: {error}", file=sys.stderr)
            # A download that failed is tried again by the next run.
            remembered = asdict(step) | {"digest": "" if entry.on_hub else step.digest}
            reason = str(error).replace(entry.name, step.checkpoint)
            self.manifest.left_out.append(remembered | {"reason": reason})
        self.manifest.save(self.folder)

    def _require_two(self) -> None:
        if (count := len(self.manifest.steps)) < 2:
            causes = [f"{row['checkpoint']}: {row['reason']}" for row in self.manifest.left_out]
            cure = causes[0] if causes else "Give more, or --revisions for a model on the hub"
            raise InputError(f"a series needs two checkpoints, and {count} could be read. {cure}")


def _is(row: dict[str, Any], step: Step) -> bool:
    return asdict(step).items() <= row.items()
