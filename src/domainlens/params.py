"""params.yaml as a whole: the launcher, and a section for each study that is to be built."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import PositiveInt, ValidationError, create_model

from domainlens.errors import InputError
from domainlens.settings import Section, read_yaml
from domainlens.studies import known_studies

PARAMS = Path("params.yaml")


class Launcher(Section):
    kind: Literal["local", "accelerate", "slurm"]
    processes: PositiveInt
    options: list[str]


@dataclass(frozen=True)
class Params:
    launcher: Launcher
    studies: dict[str, Any]  # the settings of each study that the file has


@cache
def _schema() -> type[Section]:
    sections: dict[str, Any] = {
        name: (study.settings | None, None) for name, study in known_studies().items()
    }
    return create_model("File", __base__=Section, launcher=(Launcher, ...), **sections)


def check_params(values: Any) -> Params:
    sections = known_studies()
    try:
        checked = dict(_schema().model_validate(values))
    except ValidationError as error:
        first = error.errors()[0]
        message = first["msg"].removeprefix("Value error, ")
        if first["type"] == "string_type":
            message += f"; put {first['input']!r} in quotes"
        place = ".".join(str(part) for part in first["loc"] if "[" not in str(part))
        raise InputError(f"params.yaml: {place or 'top level'}: {message}") from None
    if not (studies := {name: checked[name] for name in sections if checked[name]}):
        raise InputError(f"params.yaml has no study; add one of the sections {', '.join(sections)}")
    return Params(checked["launcher"], studies)


def load_params(path: Path = PARAMS) -> Params:
    return check_params(read_yaml(path))
