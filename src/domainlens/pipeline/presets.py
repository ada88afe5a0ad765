"""Presets. `quick` is a whole params.yaml, and each of the others says how it differs from that, or
from the preset that it names as its `base`."""

import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from domainlens.errors import InputError
from domainlens.files import keep_copy, write_text
from domainlens.params import PARAMS, load_params
from domainlens.pipeline.definition import match_studies, require_current_layout
from domainlens.pipeline.template import TEMPLATE
from domainlens.tracking.revisions import file_at

BASE = "quick"
# Mappings are merged key by key, unless they carry the first tag; the second removes a key.
REPLACE, REMOVE = "!replace", "!remove"


def preset_files() -> dict[str, Path]:
    return {file.stem: file for file in sorted((TEMPLATE / "presets").glob("*.yaml"))}


def editable(text: str) -> Any:
    """YAML with its comments and layout."""
    return YAML().load(text)


def as_text(values: Any) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 200
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    yaml.dump(values, text)
    return text.getvalue()


def preset_text(name: str) -> str:
    """The whole parameter file, under the preset's own opening comment."""
    files = preset_files()
    if name not in files:
        raise InputError(f"there is no preset '{name}'; choose from {', '.join(files)}")
    own = files[name].read_text(encoding="utf-8")
    if name == BASE:
        return own
    comment, _, overlay = own.partition("\n\n")
    changes = editable(overlay)
    values = editable(preset_text(changes.pop("base", BASE)).partition("\n\n")[2])
    _lay_over(values, changes)
    return f"{comment}\n\n{as_text(values)}"


def _lay_over(values: Any, overlay: Any) -> None:
    for key, value in overlay.items():
        tag = str(getattr(value, "tag", ""))
        if tag == REMOVE:
            del values[key]
        elif tag == REPLACE:
            values[key] = editable(as_text(value).removeprefix(REPLACE))
        elif isinstance(value, dict) and isinstance(values.get(key), dict):
            _lay_over(values[key], value)
        else:
            values[key] = value


def apply_preset(name: str) -> Path | None:
    """Returns the copy of the old file, if neither git nor a preset holds it."""
    text, saved = preset_text(name), None
    require_current_layout()
    known = [file_at("HEAD", PARAMS.name), *(preset_text(n).encode() for n in preset_files())]
    if PARAMS.exists() and PARAMS.read_bytes() not in known:
        saved = keep_copy(PARAMS)
    write_text(PARAMS, text)
    match_studies(load_params().studies)
    return saved
