"""The page that says what changed between versions of a study."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from domainlens.errors import InputError
from domainlens.reporting.blocks import Block, Finding, Section, grouped, table_block
from domainlens.reporting.page import write_page
from domainlens.reporting.sentences import counted, listed
from domainlens.tracking.diff import Version, differences, find_version
from domainlens.tracking.results import FILES, Results

PAGE = Path("reports/diff.html")
SHOWN_ROWS, NAMED_PARAMETERS = 150, 4
CAPTIONS = {
    "parameters": "Settings that differ, as they stood when each result was built.",
    "runs": "What differs between the named runs themselves.",
    "verdicts": "Each part of a claim against the same part, where its effect or the claim's "
    "verdict moved.",
    "scores": "Held-out scores of the finished models, largest moves first. A move is beyond its "
    "interval if it exceeds both half-widths added in quadrature. Intervals cover the choice of "
    "test text, not of seed.",
    "test_losses": "Each best checkpoint's loss on test text, judged the same way.",
    "losses": "Each model's best validation loss.",
}

Tables = dict[str, pd.DataFrame]


def write_diff(versions: list[Version], page: Path) -> list[dict[str, Any]]:
    """Compare each later version with the first. Returns every difference."""
    first, by_study, everything = versions[0], dict[str, list[tuple[Version, Tables]]](), []
    for later in versions[1:]:
        for study, tables in differences(first, later).items():
            by_study.setdefault(study, []).append((later, tables))
            rows = {
                kind: table.astype(object).where(table.notna(), None).to_dict("records")
                for kind, table in tables.items()
            }
            everything.append({"study": study, "from": first.name, "to": later.name, **rows})
    with TemporaryDirectory() as figures:
        sections = [_section(s, first, later, Path(figures, s)) for s, later in by_study.items()]
        write_page(page, "What changed", sorted(sections, key=lambda s: not s.blocks))
    return everything


def _section(
    study: str, first: Version, later: list[tuple[Version, Tables]], folder: Path
) -> Section:
    title = f"The study \u201c{study}\u201d"
    summary = (
        f"This sets {listed((version.name for version, _ in later), 20)} against {first.name}."
    )
    if not any(len(table) for _, tables in later for table in tables.values()):
        return Section(title, f"{summary} Nothing changed.", [], [])
    from domainlens.tracking.diff_figures import Headlines

    headlines = Headlines(study, [first, *(version for version, _ in later)])
    findings, blocks, conclusions = [], headlines.blocks(folder), []
    picture = blocks[0]["id"] if blocks else ""
    for number, (version, tables) in enumerate(later, 1):
        changed = _changed_verdicts(first.studies[study], version.studies[study])
        sentences = [_parameter_sentence(tables["parameters"]), *headlines.sentences(number)]
        findings.append((f"In {version.name}, {' '.join(sentences)}", picture))
        findings += _verdict_findings(version, changed, bool(version.studies[study].json("claims")))
        conclusions.append(changed.assign(version=version.name))
        shown = [block | {"id": f"{block['id']}_{number}"} for block in _table_blocks(tables)]
        blocks += grouped(f"All changes in {version.name}", shown, folded=True)
    if len(changed := pd.concat(conclusions)):
        caption = f"Claims whose verdict differs from that in {first.name}."
        blocks.insert(1, table_block("Conclusions that changed", caption, changed))
    trust = ["Intervals cover the choice of test text. A change of seed can move a score further."]
    return Section(title, summary, [], blocks, findings, trust)


def _parameter_sentence(parameters: pd.DataFrame) -> str:
    if parameters.empty:
        return "no parameter differs, so the code, the data or the hardware does."
    moves = (f"{name} went from {old} to {new}" for name, old, new in parameters.to_numpy())
    return f"{listed(moves, NAMED_PARAMETERS)}."


def _changed_verdicts(before: Results, after: Results) -> pd.DataFrame:
    old = {claim["id"]: claim["verdict"] for claim in before.json("claims")}
    rows = [
        (claim["id"], claim["statement"], old[claim["id"]], claim["verdict"], claim.get("finding"))
        for claim in after.json("claims")
        if old.get(claim["id"], claim["verdict"]) != claim["verdict"]
    ]
    return pd.DataFrame(rows, columns=["claim", "statement", "before", "after", "finding"])


def _verdict_findings(version: Version, changed: pd.DataFrame, any_claim: bool) -> list[Finding]:
    if changed.empty:
        return [(f"In {version.name}, no verdict changed.", "")] * any_claim
    return [
        (
            f"In {version.name}, claim {claim} went from {old} to {new}: \u201c{statement}\u201d.",
            "conclusions_that_changed",
        )
        for claim, statement, old, new, _ in changed.to_numpy()
    ]


def _table_blocks(tables: Tables) -> Iterator[Block]:
    for kind, table in tables.items():
        if table.empty:
            continue
        if "comparison" in table:  # untrained models see no data, so their rows repeat
            untrained = table["comparison"] == "untrained"
            repeated = table.duplicated([column for column in table if column != "data"])
            table = pd.concat([table[~untrained], table[untrained & ~repeated]])
        count = f"{counted(len(table), 'row')} moved"
        if "beyond_interval" in table:
            count += f", {table['beyond_interval'].sum()} beyond their interval"
        if len(table) > SHOWN_ROWS:
            count += f"; the first {SHOWN_ROWS} are shown, and --json gives all"
        title = "Parts of claims" if kind == "verdicts" else kind.replace("_", " ").capitalize()
        yield table_block(title, f"{count}. {CAPTIONS[kind]}", table[:SHOWN_ROWS])


def refresh_diff_page() -> None:
    """Keep the page that the report links to alive: the last commit against the workspace."""
    results = (file for name in FILES for file in PAGE.parent.glob(f"*/{name}"))
    if not PAGE.exists() or any(file.stat().st_mtime > PAGE.stat().st_mtime for file in results):
        try:
            write_diff([find_version("HEAD"), find_version("workspace")], PAGE)
        except InputError:
            advice = "Commit reports/, change a parameter and run `dvc repro` again."
            section = Section("Nothing to compare yet", advice, [], [])
            write_page(PAGE, "What changed", [section], primer=False)
