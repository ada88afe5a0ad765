"""What the types of params.yaml are built from. Each section's type lies beside its owner."""

import difflib
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    StringConstraints,
    model_validator,
)
from ruamel.yaml import YAML, YAMLError

from domainlens.errors import InputError

# Keys become stage names, paths and shell words; what people read goes into `label`.
Key = Annotated[str, StringConstraints(pattern=r"^[a-z0-9_]+$")]
Share = Annotated[float, Field(ge=0, lt=1)]


def require(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _name_misspelt_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                close = difflib.get_close_matches(str(key), cls.model_fields, n=1)
                cure = f"did you mean '{close[0]}'?" if close else "the keys are "
                raise ValueError(
                    f"unknown key '{key}'; {cure}{'' if close else ', '.join(cls.model_fields)}"
                )
        return values


class Seeds(Section):
    init: NonNegativeInt
    order: NonNegativeInt


def require_distinct(seeds: list[Seeds]) -> None:
    require(
        len({seed.init for seed in seeds}) == len(seeds),
        "two seeds have the same init, so they are no replicates of each other; change one",
    )


def parse_yaml(text: str | bytes) -> Any:
    """YAML 1.2 as DVC reads it, so that `1e-4` is a number and `no` is text."""
    return YAML(typ="safe").load(text)


def read_yaml(path: Path) -> Any:
    try:
        return parse_yaml(path.read_bytes())
    except FileNotFoundError:
        raise InputError(
            f"{path} is missing; work in a study repository, or make one with `domainlens init`"
        ) from None
    except YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested parameters under the dotted names that `dvc params diff` prints."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, Mapping) and value:
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def look_up(values: Any, name: str) -> Any:
    try:
        return reduce(lambda section, key: section[key], name.split("."), values)
    except (KeyError, TypeError):
        raise InputError(f"params.yaml has no {name}; check the key") from None
