"""Complete parameter files, and the other files that every study repository starts from."""

import shutil
from itertools import count
from pathlib import Path

from domainlens.errors import InputError
from domainlens.files import write_text
from domainlens.reporting.revisions import file_at

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries this repository's own files; an editable install reads them in place.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]


def presets() -> dict[str, str]:
    files = sorted((TEMPLATE / "presets").glob("*.yaml"))
    return {file.stem: file.read_text(encoding="utf-8") for file in files}


def preset_text(name: str) -> str:
    if name not in presets():
        raise InputError(f"there is no preset '{name}'; choose from {', '.join(presets())}")
    return presets()[name]


def apply_preset(name: str) -> Path | None:
    """Returns the copy of the old file, if neither git nor a preset holds it."""
    text, params, saved = preset_text(name), Path("params.yaml"), None
    if not Path("dvc.yaml").exists():
        raise InputError(
            "there is no dvc.yaml here; go to a study repository, or `domainlens init`"
        )
    known = [file_at("HEAD", params.name), *map(str.encode, presets().values())]
    if params.exists() and params.read_bytes() not in known:
        saved = next(path for n in count(1) if not (path := Path(f"{params}.{n}")).exists())
        shutil.copyfile(params, saved)
    write_text(params, text)
    return saved
