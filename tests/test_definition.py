"""dvc.yaml lists the code that each stage runs."""

import ast
import re

import pytest
from helpers import ROOT

from domainlens.settings import read_yaml
from domainlens.stages.runner import MODULE_OF

STAGES = read_yaml(ROOT / "dvc.yaml")["stages"]
SOURCE = ROOT / "src/domainlens"
# These carry values and files about, and shape no output.
PLUMBING = r"config|errors|files|stages/(stage|fit)|reporting/live"


def imported(module):
    path = (
        SOURCE / module / "__init__.py" if (SOURCE / module).is_dir() else SOURCE / f"{module}.py"
    )
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("domainlens."):
            base = node.module.removeprefix("domainlens.").replace(".", "/")
            inner = [
                f"{base}/{n.name}" for n in node.names if (SOURCE / base / f"{n.name}.py").exists()
            ]
            yield from inner or [base]


def reached(module, seen):
    if module not in seen and not re.fullmatch(PLUMBING, module):
        seen.add(module)
        for other in imported(module):
            reached(other, seen)
    return seen


def listed(stage):
    deps = STAGES[stage]["deps"]
    return {
        d.removeprefix("src/domainlens/").removesuffix(".py") for d in deps if d.startswith("src/")
    }


def test_every_stage_has_its_function_and_its_code_exists():
    assert STAGES.keys() == MODULE_OF.keys()
    deps = [dep for stage in STAGES.values() for dep in stage["deps"] if dep.startswith("src/")]
    assert all((ROOT / dep).exists() for dep in deps)


@pytest.mark.parametrize("module", sorted(set(MODULE_OF.values()) - {"mirror"}))
def test_imported_code_is_a_dependency(module):
    """Stages that share a module share its imports, so they cover them together."""
    covered = set().union(*(listed(stage) for stage in STAGES if MODULE_OF[stage] == module))
    missing = [
        m
        for m in reached(f"stages/{module}", set())
        if not any(f"{m}/".startswith(f"{c}/") for c in covered)
    ]
    assert not missing
