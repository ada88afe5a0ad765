"""One study's small result files, from the workspace, a commit or an MLflow run."""

import hashlib
import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import pandas as pd

from domainlens.analysis.judging.tidy import read_table
from domainlens.files import fingerprint
from domainlens.studies import known_studies
from domainlens.tracking.revisions import file_at

FILES = ("runs.json", "claims.json", "metrics.json", "scores.csv", "losses.csv", "test_losses.csv")


def read_if_present(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


@dataclass(frozen=True)
class Results:
    study: str
    files: dict[str, bytes]

    @classmethod
    def read(cls, study: str, reader: Callable[[str], bytes | None]) -> Self | None:
        files = {name: content for name in FILES if (content := reader(name))}
        return cls(study, files) if len(files) == len(FILES) else None

    @classmethod
    def at(cls, commit: str | None) -> dict[str, Self]:
        """The studies that are built in a commit or, without one, in the workspace."""

        def reader(study: str, name: str) -> bytes | None:
            path = f"reports/{study}/{name}"
            return file_at(commit, path) if commit else read_if_present(Path(path))

        found = {study: cls.read(study, partial(reader, study)) for study in known_studies()}
        return {study: results for study, results in found.items() if results}

    @property
    def key(self) -> str:
        return fingerprint([hashlib.sha256(self.files[name]).hexdigest() for name in FILES])

    def json(self, name: str) -> Any:
        return json.loads(self.files[f"{name}.json"])

    def table(self, name: str) -> pd.DataFrame:
        return read_table(io.BytesIO(self.files[f"{name}.csv"]))

    def claim_parts(self) -> pd.DataFrame:
        """A row for each part of each claim, with the claim's verdict."""
        rows = [
            part | {"id": claim["id"], "part": part.get("name", ""), "verdict": claim["verdict"]}
            for claim in self.json("claims")
            for part in claim["parts"] or [{}]
        ]
        return pd.DataFrame(rows, columns=["id", "part", "verdict", "effect", "low", "high"])
