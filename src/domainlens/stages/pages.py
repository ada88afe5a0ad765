"""Each study's figures and page, and the page that shows both."""

from dataclasses import asdict
from pathlib import Path

from domainlens.files import read_json, write_json
from domainlens.reporting.page import Section, write_page
from domainlens.stages.stage import Stage

REPORTS = Path("reports")


def _publish(study: str, section: Section) -> None:
    write_json(REPORTS / study / "section.json", asdict(section))
    write_page(REPORTS / study / "index.html", section.title, [section], "../diff.html")


def domains(stage: Stage) -> None:
    from domainlens.reporting.domain_section import DomainReport

    _publish("domains", DomainReport(stage.params.domains).section())


def structure(stage: Stage) -> None:
    from domainlens.reporting.structure_section import structure_section

    _publish("structure", structure_section(stage.params.structure))


def report(stage: Stage) -> None:
    sections = [
        Section(**read_json(REPORTS / s / "section.json")) for s in ("domains", "structure")
    ]
    write_page(REPORTS / "index.html", "What the models learned", sections, "diff.html")
