"""The domain study's part of the report: which figures and tables, and how to read each."""

from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import Any

import pandas as pd

from domainlens.analysis.judging.tidy import read_table
from domainlens.analysis.measuring.measures import MEASURES
from domainlens.files import read_json
from domainlens.reporting.blocks import (
    BACKGROUND,
    MORE,
    Block,
    Section,
    explorer_block,
    grouped,
    table_block,
)
from domainlens.reporting.drawing import drawn, where
from domainlens.reporting.page import publish_section
from domainlens.reporting.sentences import counted, listed
from domainlens.stages.stage import Stage
from domainlens.studies.domains.grid import REPORTS, cells, models
from domainlens.studies.domains.judging.order import ascending
from domainlens.studies.domains.report import figures
from domainlens.studies.domains.report.corpus import corpus_blocks
from domainlens.studies.domains.report.findings import findings, trust
from domainlens.studies.domains.report.names import COMPARISONS, SUBSETS, cell_name
from domainlens.studies.domains.report.questions import question_blocks
from domainlens.studies.domains.settings import DomainStudy

FIGURES = REPORTS / "figures"
READING = {
    "all": "Read across for data (D3) and down for capacity (D4, D5).",
    "general": "D6 says that these look like the maps for all words.",
    "specific": "D7 says that the last layer rises downwards, at the most data.",
    "matched": "What shows here too comes from rarity, not from the domain (D7).",
}
CORPORA = {"newsgroups": "20 Newsgroups", "synthetic": "made-up text"}


def _read(name: str) -> pd.DataFrame:
    return read_table(REPORTS / f"{name}.csv")


class DomainReport:
    def __init__(self, study: DomainStudy) -> None:
        self.study = study
        self.labels = {key: domain.label for key, domain in study.corpus.domains.items()}
        self.capacities, self.sizes = ascending(study)
        # Figures of one cell show the one with the most seeds and controls, and then the largest.
        trained = Counter(
            (cell.capacity, cell.data) for cell in cells(study) for _ in models(study, cell)
        )
        capacity, data = max(
            reversed(list(product(self.capacities, self.sizes))), key=trained.__getitem__
        )
        self.cell = {"capacity": capacity, "data": data}
        self.seeds = sum((c.capacity, c.data) == (capacity, data) for c in cells(study))
        self.seed = next(iter(study.seeds))

    def section(self, parameters: dict[str, Any]) -> Section:
        study, claims = self.study, read_json(REPORTS / "claims.json")
        named = study.corpus.files[0] if study.corpus.source == "huggingface" else study.corpus.path
        corpus = CORPORA.get(study.corpus.source, named)
        summary = (
            f"After Zhao, Ziser and Cohen (2022). One mixed {study.model.architecture} model of "
            f"{counted(study.model.layers, 'layer')} trains on {len(self.labels)} domains of "
            f"{corpus}: {listed(self.labels.values())}. From the same start, a specialist, called "
            "its control, trains on each domain alone. A cell is one size of model with one amount "
            "of data."
        )
        if study.split.placebo:
            summary += " This is a placebo run: domains and specific words were dealt at random."
        covered = (
            f"documents and {self.seeds} seeds" if self.seeds > 1 else "documents, from one seed"
        )
        scores, name = _read("scores"), cell_name(study, **self.cell)
        content = [
            *question_blocks(self.labels, self.cell, f"95% intervals cover {covered}."),
            *self._explorers(scores),
            *grouped(MORE, [*self._scores(scores), *self._behaviour()], folded=True),
            *grouped(BACKGROUND, [*self._losses(), *corpus_blocks(self.labels, self.sizes)], True),
        ]
        found = list(findings(self.labels, self.cell, claims))
        title = "Domain study"
        return Section(title, summary, claims, content, found, trust(name, self.seeds), parameters)

    def _explorers(self, scores: pd.DataFrame) -> Iterator[Block]:
        cells = product(self.capacities, self.sizes)
        names = {cell: cell_name(self.study, *cell) for cell in (tuple(self.cell.values()), *cells)}
        cell = pd.MultiIndex.from_frame(scores[["capacity", "data"]]).map(names)
        rows = scores.assign(
            Cell=pd.Categorical(cell, list(names.values())),
            Domain=scores["domain"].map(self.labels),
            Measure=scores["measure"].map(lambda name: MEASURES[name].label),
            Words=scores["subset"].map(SUBSETS),
            Layer=scores["layer"],
            Comparison=scores["comparison"].map(COMPARISONS),
        ).sort_values("Cell", kind="stable")
        caption = "Means over a cell's seeds. The bars are 95% intervals over documents alone."
        finished = rows[(rows["epoch"] == "best") | (rows["comparison"] == "untrained")]
        across = ["Layer", "Domain", "Cell"]
        yield explorer_block("The finished models", caption, finished, across, "Comparison")
        rows = rows[(rows["epoch"] != "best") & (rows["subset"] == "all")].drop(columns="Words")
        rows = rows.assign(Epoch=rows["epoch"].astype(int)).sort_values(
            ["Cell", "Epoch"], kind="stable"
        )
        yield explorer_block("During training", caption, rows, ["Epoch", "Layer"], "Comparison")

    def _named(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(domain=table["domain"].map(self.labels))

    def _scores(self, scores: pd.DataFrame) -> Iterator[Block]:
        svcca = where(scores, measure="svcca")
        yield drawn(
            FIGURES / "dynamics",
            figures.dynamics(
                where(svcca, **self.cell), where(_read("losses"), **self.cell), self.labels
            ),
            "Training dynamics",
            "The paper's in-sample score in the findings' cell (D1). It is 1 at the shared start. "
            "What falls in the grey stretch falls before both models match bigram counts. Dashed "
            "lines are two untrained models with different starts: a curve near its dashed line "
            "shows no more than any two networks share. The dotted line is independent noise.",
        )
        yield drawn(
            FIGURES / "controls",
            figures.controls(where(svcca, **self.cell), self.labels),
            "The score beside its controls",
            "Best checkpoints in the findings' cell, with 95% bands over documents alone. The two "
            "controls of the ceiling differ only in data order and masks. Read the mixed model "
            "from another start against the floor, whose starts differ too (D2).",
        )
        yield drawn(
            FIGURES / "measures",
            figures.measures(where(scores, **self.cell)),
            "Other measures",
            "The same comparisons, averaged over domains. Trust an order that all measures share.",
        )
        for subset, name in SUBSETS.items():
            yield drawn(
                FIGURES / f"heat_{subset}",
                figures.heat_maps(
                    where(svcca, subset=subset), self.labels, self.capacities, self.sizes
                ),
                f"Capacity by data: {name}",
                f"The score held out by {'document' if subset == 'all' else 'word type'} and, in "
                "brackets, the paper's in-sample one. The last column is two "
                "untrained models on the same rows. A dash: too few rows or types. "
                f"{READING[subset]}",
            )
        best = where(svcca, comparison="control", epoch="best", seed=self.seed, **self.cell)
        columns = ["domain", "layer", "subset", "score", "chance", "held_out", "low", "high"]
        counts = dict.fromkeys(["rows", "types", "kept_a", "kept_b"], "Int64")
        yield table_block(
            "What the scores rest on",
            "The same cell and the first seed. scores.csv has every row.",
            self._named(best[[*columns, *counts, "note"]].astype(counts)),
            folded=True,
        )

    def _behaviour(self) -> Iterator[Block]:
        most = {"data": self.sizes[-1]}
        yield drawn(
            FIGURES / "overlaps",
            figures.overlaps(
                where(_read("details/overlaps"), **most), self.labels, self.capacities
            ),
            "Embedding neighbours and predictions",
            "The share of the five nearest embeddings (D8) or likeliest predictions (D9) that "
            "mixed and control share, at the most data. Means over all words of the class "
            "that are single pieces, with 95% bands over words.",
        )
        examples, points = _read("details/examples"), _read("details/pca")
        for quantity in ("neighbours", "predictions") if len(examples) else ():
            rows = where(examples, quantity=quantity, seed=self.seed, **most)
            shown = ["domain", "subset", "word", "context", "capacity", "mixed", "control"]
            if quantity == "neighbours":
                shown.remove("context")
            yield table_block(
                f"Examples of {quantity}",
                "Words evenly spaced by frequency, not chosen for their answers.",
                self._named(rows.sort_values(shown[:3], kind="stable")[shown]),
                folded=True,
            )
        areas = where(_read("details/separation"), seed=self.seed, **self.cell)
        pictured = (
            where(points, seed=self.seed, **self.cell).groupby("domain", sort=False)
            if len(points)
            else ()
        )
        for domain, rows in pictured:
            yield drawn(
                FIGURES / f"pca_{domain}",
                figures.pca(rows, where(areas, domain=domain)),
                f"General and specific words in one PCA: {self.labels[domain]}",
                "One occurrence of each word, in the findings' cell and its first seed. The AUC "
                "says how well each model separates the two classes in all its "
                "dimensions, on held-out words that it "
                "saw equally often; 0.5 is no separation.",
            )

    def _losses(self) -> Iterator[Block]:
        losses = _read("losses")
        yield drawn(
            FIGURES / "losses",
            figures.losses(losses, self.capacities, self.sizes),
            "Did the models learn?",
            "Each model's validation loss, on a scale from token frequencies (0) to "
            "a table of bigram counts from the same training text (1). A cell gives no verdict "
            "unless all its models reach the dotted line.",
        )
        best = losses[losses["best"]]
        shown = ["val_loss", "masked_loss", "count_loss", "unigram_loss"]
        grid = best.groupby(["capacity", "data", "model"], sort=False)[shown].mean()
        yield table_block(
            "Validation loss",
            "At each model's best epoch, on its own domains. The last three columns are at the "
            "positions whose token is hidden from the model.",
            grid.reset_index(),
            folded=True,
        )


def domains(stage: Stage) -> None:
    publish_section(REPORTS, DomainReport(stage.settings).section(stage.declared["domains"]))
