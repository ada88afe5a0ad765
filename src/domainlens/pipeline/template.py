"""The files that every study repository starts from, which are this project's own."""

from collections.abc import Collection
from pathlib import Path

from domainlens.pipeline.definition import with_studies

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the files; an editable install reads them in place.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]
SHARED_FILES = ("dvc.yaml", ".dvcignore", ".gitignore", ".dvc/config")
OWN_FOLDERS = ("data/corpus", "data/tagged", "models/pretrained")
CODE_STAGE = """\
# The stages in ../dvc.yaml depend on src/domainlens. Here that is a copy of the installed package,
# so that an upgrade reruns exactly the stages whose code it changes.
stages:
  code:
    cmd: python -P -m domainlens.pipeline.repository domainlens
    always_changed: true
    outs:
      - domainlens
"""


def template_files(studies: Collection[str]) -> dict[str, str]:
    files = {name: (TEMPLATE / name).read_text(encoding="utf-8") for name in SHARED_FILES}
    files["dvc.yaml"] = with_studies(files["dvc.yaml"], studies)
    files |= {"src/dvc.yaml": CODE_STAGE, "src/.gitignore": "/domainlens\n"}
    # Or `dvc metrics diff` would warn of a study that is not built yet.
    files |= {f"reports/{study}/metrics.json": "{}\n" for study in studies}
    return files | {f"{name}/.gitkeep": "" for name in OWN_FOLDERS}
