"""The studies. Each is a folder here whose __init__.py defines `STUDY`."""

import pkgutil
from functools import cache
from importlib import import_module

from domainlens.studies.study import Study


@cache
def known_studies() -> dict[str, Study]:
    folders = (module.name for module in pkgutil.iter_modules(__path__) if module.ispkg)
    return {name: import_module(f"{__name__}.{name}").STUDY for name in folders}
