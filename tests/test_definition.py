"""dvc.yaml lists the code that each stage runs, and training lists no code of the analysis."""

import ast
import re
from functools import cache

import pytest
from helpers import ROOT

from domainlens.pipeline.definition import with_studies
from domainlens.settings import parse_yaml
from domainlens.stages.runner import known_stages, trains
from domainlens.studies import known_studies

TEXT = (ROOT / "dvc.yaml").read_text()
STAGES = parse_yaml(with_studies(TEXT, known_studies()))["stages"]
SOURCE = ROOT / "src/domainlens"
# These carry values and files about, or check them, and shape no output.
PLUMBING = r"errors|files|params|settings|stages/stage|tracking/.*|studies/\w+/settings"


def imported(module):
    path = SOURCE / (f"{module}/__init__.py" if (SOURCE / module).is_dir() else f"{module}.py")
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("domainlens"):
            base = node.module.removeprefix("domainlens").strip(".").replace(".", "/")
            names = (f"{base}/{name.name}".strip("/") for name in node.names)
            inner = [n for n in names if (SOURCE / f"{n}.py").exists() or (SOURCE / n).is_dir()]
            yield from inner or [base]


@cache
def reached(module):
    seen, waiting = set(), [module]
    while waiting:
        if (module := waiting.pop()) not in seen and not re.fullmatch(PLUMBING, module):
            seen.add(module)
            waiting += imported(module)
    return seen


def depends_on(stage, module):
    listed = (d.removeprefix("src/domainlens/").removesuffix(".py") for d in STAGES[stage]["deps"])
    return any(f"{module}/".startswith(f"{path}/") for path in listed)


def test_every_stage_has_its_function_and_its_code_exists():
    assert STAGES.keys() == known_stages().keys()
    deps = [dep for stage in STAGES.values() for dep in stage["deps"] if dep.startswith("src/")]
    assert all((ROOT / dep).exists() for dep in deps)


@pytest.mark.parametrize("stage", sorted(STAGES.keys() - {"sync"}))
def test_each_stage_lists_all_that_it_imports(stage):
    module = known_stages()[stage][1].module.removeprefix("domainlens.").replace(".", "/")
    assert sorted(m for m in reached(module) if not depends_on(stage, m)) == []


@pytest.mark.parametrize("stage", list(filter(trains, STAGES)))
def test_no_edit_to_the_analysis_retrains(stage):
    modules = (file.relative_to(SOURCE).with_suffix("").as_posix() for file in SOURCE.rglob("*.py"))
    pattern = r"analysis|similarity|reporting|checkpoints|measuring|judging|report/|readers"
    assert [m for m in modules if re.search(pattern, m) and depends_on(stage, m)] == []


def test_shared_code_imports_no_study():
    for file in SOURCE.rglob("*.py"):
        if file.relative_to(SOURCE).parts[0] not in ("studies", "cli", "__init__.py"):
            assert not re.search(
                r"domainlens\.studies\.(domains|structure|series)", file.read_text()
            ), file


def test_a_study_is_switched_off_and_on_again_with_nothing_lost():
    alone = with_studies(TEXT, ["structure"])
    stages = parse_yaml(alone)["stages"]
    assert stages.keys() == {
        n for n, (study, _) in known_stages().items() if study in (None, "structure")
    }
    assert "reports/domains/section.json" not in stages["report"]["deps"]
    both = ["domains", "structure"]
    assert with_studies(alone, both) == with_studies(TEXT, both)
