"""Brings a study repository that an earlier version made up to the installed one."""

import shutil
from collections import Counter
from pathlib import Path
from stat import S_ISREG, S_IWUSR

from domainlens.files import keep_copy, replacing, write_text
from domainlens.params import PARAMS, Params, load_params
from domainlens.pipeline.definition import has_current_layout
from domainlens.pipeline.own_data import has_links, is_inside, kept_by_git, own_data, take_from_git
from domainlens.pipeline.plan import make_plan
from domainlens.pipeline.presets import as_text, editable
from domainlens.pipeline.template import template_files
from domainlens.pipeline.workspace import prepare_workspace
from domainlens.settings import look_up
from domainlens.stages.declarations import DEFINITION
from domainlens.stages.runner import trains
from domainlens.studies import known_studies

DVC_CONFIG = Path(".dvc/config")
LINKED_CACHE, COPIED_CACHE = "reflink,hardlink,copy", "reflink,copy"


def upgrade() -> list[str]:
    """Changes no value of a parameter and no result. Returns what to tell the user."""
    params = load_params()
    told = _add_params(params)
    files = template_files(params.studies)
    if not has_current_layout():
        told.append(
            f"Renewed dvc.yaml. Yours is kept as {keep_copy(DEFINITION)}, if you edited it."
        )
        write_text(DEFINITION, files["dvc.yaml"])
    for name in (".gitignore", ".dvcignore"):
        _add_lines(Path(name), files[name])
    told += _end_hard_links() + _mend_own_data(params)
    prepare_workspace(params)
    plan = make_plan([])
    if not plan.outdated:
        return [*told, "Everything is up to date."]
    training = Counter(name.partition("@")[0] for name in sorted(plan.left) if trains(name))
    listed = ", ".join(f"{name} ({count})" for name, count in training.items())
    told.append(
        f"Nothing has been trained yet. The next run will reproduce up to {len(plan.left)} stages"
        + (f", and retrain the models of {listed}." if training else ", and retrain nothing.")
    )
    return [*told, "Commit first, and `domainlens diff HEAD` will compare old and new results."]


def _add_params(params: Params) -> list[str]:
    values, added = editable(PARAMS.read_text(encoding="utf-8")), []
    for study, settings in params.studies.items():
        for name, value in known_studies()[study].added_params(settings).items():
            parent, _, key = f"{study}.{name}".rpartition(".")
            if key not in (section := look_up(values, parent)):
                section[key] = value
                added.append(f"{study}.{name}")
    if not added:
        return []
    write_text(PARAMS, as_text(values))
    return [f"Added {', '.join(added)} to params.yaml."]


def _end_hard_links() -> list[str]:
    """An output that is a link into DVC's cache damages the cache when it is saved over."""
    for folder in ("data", "models", "reports"):
        for file in list(Path(folder).rglob("*")):
            status = file.lstat()
            if S_ISREG(status.st_mode) and status.st_nlink > 1 and not status.st_mode & S_IWUSR:
                with replacing(file) as temporary:
                    shutil.copyfile(file, temporary)
    if LINKED_CACHE not in (config := DVC_CONFIG.read_text(encoding="utf-8")):
        return []
    write_text(DVC_CONFIG, config.replace(LINKED_CACHE, COPIED_CACHE))
    return ["DVC now restores outputs as copies, so that an edit cannot reach its cache."]


def _mend_own_data(params: Params) -> list[str]:
    told = []
    for study, data in own_data(params):
        if is_inside(data.path) and kept_by_git(data.path) and not has_links(data.path):
            told.append(take_from_git(data.path))
        elif not is_inside(data.path) and data.home:
            told.append(
                f"{study}.{data.param} leads outside the study, where no clone finds it. To share "
                f"it through DVC, copy it into {data.home} and set the path to that copy."
            )
    return told


def _add_lines(path: Path, wanted: str) -> None:
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    missing = [line for line in wanted.splitlines() if line and line not in lines]
    write_text(path, "\n".join([*lines, *missing, ""]))
