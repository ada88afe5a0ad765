"""The page that shows every study."""

from pathlib import Path

from domainlens.files import read_json
from domainlens.reporting.blocks import Section
from domainlens.reporting.page import write_page
from domainlens.stages.stage import Stage

REPORTS = Path("reports")


def report(stage: Stage) -> None:
    files = [REPORTS / study / "section.json" for study in stage.params.studies]
    sections = [Section(**read_json(file)) for file in files if file.exists()]
    write_page(REPORTS / "index.html", "What the models learned", sections, "diff.html")
