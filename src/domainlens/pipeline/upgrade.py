"""Brings a study repository that an earlier version made up to the installed one."""

from collections import Counter
from pathlib import Path

from domainlens.files import keep_copy, write_text
from domainlens.params import PARAMS, Params, load_params
from domainlens.pipeline import dvc
from domainlens.pipeline.definition import DEFINITION, has_current_layout, match_studies
from domainlens.pipeline.plan import make_plan
from domainlens.pipeline.presets import as_text, editable
from domainlens.pipeline.template import template_files
from domainlens.settings import look_up
from domainlens.stages.runner import trains
from domainlens.studies import known_studies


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
    match_studies(params.studies)
    dvc.copy_installed_code()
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


def _add_lines(path: Path, wanted: str) -> None:
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    missing = [line for line in wanted.splitlines() if line and line not in lines]
    write_text(path, "\n".join([*lines, *missing, ""]))
