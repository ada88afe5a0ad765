"""The page of a series: which figures and tables, and how to read each."""

from collections.abc import Iterator
from pathlib import Path

from domainlens.analysis.measuring.measures import MEASURES
from domainlens.reporting import blocks
from domainlens.reporting.blocks import Block, Section, grouped, table_block
from domainlens.reporting.domain_tests import domain_blocks
from domainlens.reporting.drawing import drawn
from domainlens.reporting.page import publish_section, write_page
from domainlens.reporting.sentences import counted, listed
from domainlens.stages.stage import Stage
from domainlens.studies.series.grid import REPORTS
from domainlens.studies.series.measuring.result import SeriesComparison
from domainlens.studies.series.report import figures
from domainlens.studies.series.report.findings import findings

LABELS = {name: measure.label for name, measure in MEASURES.items()}
MOVEMENT = (
    "Movement is 1 less the cosine between the first and the final state in the last layer, each "
    "about its checkpoint's mean. The change in the loss is in nats per token."
)


def series_section(found: SeriesComparison, folder: Path) -> Section:
    about = found.about
    picture = drawn(
        folder / "steps",
        figures.steps(found, ["first", "final"]),
        "What changed, when and in which layer?",
        "A cell is bright while that layer is like the checkpoint in the title. The floor is what "
        "the same architecture scores with random weights. The colours span these scores alone.",
    )
    previous = drawn(
        folder / "previous",
        figures.steps(found, ["previous"]),
        "From each checkpoint to the next",
        "A dark cell marks a stretch of training in which the layer changed much. Longer stretches "
        "change more, so mind the steps.",
    )
    record = table_block("Checkpoints", "The digest is a commit, or a hash.", found.checkpoints)
    return Section(
        "Checkpoint series",
        f"The series is {listed(about['options']['sources'])}, read on "
        f"{counted(about['documents'], 'document')}. {found.summary}",
        [],
        [
            picture,
            *_details(found, folder),
            _explorer(found),
            *grouped(blocks.MORE, [previous], folded=True),
            *grouped(blocks.BACKGROUND, [record], folded=True),
        ],
        findings(found),
        [
            "This is one training, so intervals cover the choice of documents and not the seed.",
            "Nothing is known of the steps between two checkpoints.",
            "SVCCA moves with the number of directions that it keeps, so check a finding with "
            "fixed directions and with CKA under Explore.",
        ],
        about["options"],
    )


def _details(found: SeriesComparison, folder: Path) -> Iterator[Block]:
    if found.losses["loss"].notna().any():
        yield drawn(
            folder / "losses",
            figures.losses(found),
            "How did the predictions change?",
            "The divergence is Kullback and Leibler's, from the first checkpoint's predictions to "
            "this one's, on a sample of the tokens. losses.csv has the intervals.",
        )
    change = "From the first checkpoint to the final one."
    yield from domain_blocks(found.between_domains, folder, change)
    settled = found.settling[found.settling["changed"].astype(bool)].drop(columns="changed")
    settled = settled.astype({"halfway": "Int64", "settled": "Int64"})
    yield table_block(
        "When does each layer settle?",
        "Steps, on the held-out score against the final checkpoint. From halfway on it stays in "
        "the upper half of its range, and from settled on within a twentieth of that range of 1. A "
        "dash means that the layer was still changing at the end.",
        settled.assign(measure=settled["measure"].map(LABELS)),
        folded=True,
    ) | {"id": "when"}
    yield drawn(
        folder / "geometry",
        figures.geometry(found),
        "Does a layer collapse?",
        "A cosine near 1 means that all rows point nearly the same way. Few directions mean that "
        "they vary in few ways.",
    )
    yield table_block("Words that moved most", MOVEMENT, found.words, folded=True)
    yield table_block("Passages that moved most", MOVEMENT, found.passages, folded=True)


def _explorer(found: SeriesComparison) -> Block:
    rows = blocks.with_floor_lines(found.scores, "the checkpoint", "an untrained model")
    rows = rows.assign(
        Against="the " + rows["reference"] + " checkpoint",
        Text=rows["domain"].fillna("all the text"),
        Measure=rows["measure"].map(LABELS),
        Layer=rows["layer"],
        Step=rows["step"].map("{:,}".format),
    )
    caption = "Each domain is scored on as many rows as the others, so on fewer than all the text."
    return blocks.explorer_block("Every score", caption, rows, ["Step", "Layer", "Text"], "Line")


def write_series_page(found: SeriesComparison, folder: Path) -> list[str]:
    """With its tables. Returns the findings."""
    found.save(folder)
    section = series_section(found, folder / "figures")
    write_page(folder / "index.html", "What changed in training", [section])
    return [sentence for sentence, _ in section.findings]


def series(stage: Stage) -> None:
    publish_section(REPORTS, series_section(SeriesComparison.load(REPORTS), REPORTS / "figures"))
