"""A running stage, which knows from dvc.yaml what it reads and writes."""

import shutil
from functools import cached_property
from pathlib import Path
from typing import Any

from domainlens.errors import InputError
from domainlens.files import file_sha256, fingerprint
from domainlens.params import PARAMS, check_params
from domainlens.settings import look_up, read_yaml
from domainlens.stages.declarations import OUTPUTS, Declarations
from domainlens.studies import known_studies
from domainlens.studies.study import Tracking

# Larger files are watched by size and time, since hashing them twice more would be slow.
HASHED_BYTES = 1 << 20


class Stage:
    def __init__(
        self,
        name: str,
        keys: tuple[str, ...],
        study: str | None,
        declarations: Declarations | None = None,
    ) -> None:
        self.name, self.keys, self.study = name, keys, study
        self._declarations = declarations = declarations or Declarations()
        self.params = check_params(declarations.values)
        self._item = declarations.item(name, keys)
        self.declared = self._declared(declarations.values)
        self._inputs = self._signatures()

    @property
    def settings(self) -> Any:
        """The section of params.yaml that belongs to this stage's study."""
        return look_up(self.params.studies, self.study or "")

    @property
    def tracking(self) -> Tracking:
        return known_studies()[self.study or ""].tracking

    def _listed(self, *sections: str) -> list[str]:
        entries = self._declarations.entries(self.name, *sections)
        return [self._declarations.filled(entry, self._item) for entry in entries]

    def _declared(self, values: Any) -> dict[str, Any]:
        return {name: look_up(values, name) for name in self._listed("params")}

    def _files(self) -> list[Path]:
        deps = [Path(dep) for dep in self._listed("deps")]
        found = (file for dep in deps for file in (dep, *sorted(dep.rglob("*"))))
        return [file for file in found if file.is_file() and "__pycache__" not in file.parts]

    def _signatures(self) -> dict[Path, Any]:
        stats = {file: file.stat() for file in self._files()}
        return {
            file: file_sha256(file) if s.st_size < HASHED_BYTES else (s.st_size, s.st_mtime_ns)
            for file, s in stats.items()
        }

    @cached_property
    def key(self) -> str:
        """The same for the same parameters, data and code, on any machine."""
        contents = {file.as_posix(): file_sha256(file) for file in self._inputs}
        return fingerprint(self.name, self.keys, self.declared, contents)

    def check_unchanged(self) -> None:
        """DVC hashes inputs afterwards, and would pair an edit with the output made before it."""
        before: dict[Any, Any] = {**self.declared, **self._inputs}
        after: dict[Any, Any] = {**self._declared(read_yaml(PARAMS)), **self._signatures()}
        for name in before | after:
            if before.get(name) != after.get(name):
                raise InputError(f"{name} changed while {self.name} was running; run it again")

    @property
    def outputs(self) -> list[Path]:
        return list(map(Path, self._listed(*OUTPUTS)))

    def discard_outputs(self) -> None:
        lasting = list(map(Path, self._declarations.lasting(self.name)))
        for output in (output for output in self.outputs if output not in lasting):
            if output.is_dir():
                shutil.rmtree(output, ignore_errors=True)  # the stage's own error comes first
            else:
                output.unlink(missing_ok=True)
