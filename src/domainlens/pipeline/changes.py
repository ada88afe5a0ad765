"""Which stages have changed, found several times faster than by asking each.

DVC parses params.yaml and walks each source folder anew for every stage that lists them.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dvc.dependency import ParamsDependency

from domainlens.config import read_yaml
from domainlens.errors import InputError
from domainlens.stages.stage import PARAMS, look_up


def changed_stages(stages: Iterable[Any]) -> set[Any]:
    """Those that differ from dvc.lock, whether or not they always run."""
    values, known = read_yaml(PARAMS), dict[Any, bool]()

    def differs(dep: Any) -> bool:
        recorded = dep.hash_info.value
        if not isinstance(dep, ParamsDependency):
            if (key := (dep.fs_path, recorded)) not in known:
                known[key] = bool(dep.status())
            return known[key]
        try:
            same = recorded == {name: look_up(values, name) for name in dep.params}
        except InputError:
            same = False
        return not (same and Path(dep.fs_path) == PARAMS.absolute()) and bool(dep.status())

    return {
        stage
        for stage in stages
        if stage.changed_stage()
        or (not stage.frozen and any(map(differs, stage.deps)))
        or any(out.status() for out in stage.outs)
    }
