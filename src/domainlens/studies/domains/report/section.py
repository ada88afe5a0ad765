"""The domain study's part of the report: which figures and tables, and how to read each."""

from collections import Counter
from collections.abc import Iterator
from itertools import product

import pandas as pd

from domainlens.analysis.judging.tidy import read_table
from domainlens.files import read_json
from domainlens.reporting.drawing import drawn, where
from domainlens.reporting.page import Block, Section, publish_section, table_block
from domainlens.stages.stage import Stage
from domainlens.studies.domains.grid import REPORTS, cells, models
from domainlens.studies.domains.judging.order import ascending
from domainlens.studies.domains.report import figures
from domainlens.studies.domains.report.corpus import corpus_blocks
from domainlens.studies.domains.report.questions import question_blocks
from domainlens.studies.domains.settings import DomainStudy

FIGURES = REPORTS / "figures"
SUBSETS = {
    "all": ("all words", "Read across for data (D3) and down for capacity (D4, D5)."),
    "general": ("general words", "D6 says that these look like the maps for all words."),
    "specific": (
        "specific words",
        "D7 says that the last layer rises downwards, at the most data.",
    ),
    "matched": (
        "words as rare as the specific ones",
        "What shows here too comes from rarity, not from the domain.",
    ),
}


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

    def section(self) -> Section:
        study = self.study
        widths = ", ".join(f"{key} ({study.capacities[key].width} wide)" for key in self.capacities)
        sizes = ", ".join(f"{key} ({study.data_sizes[key]:,})" for key in self.sizes)
        summary = (
            f"A mixed {study.model.architecture} model of {study.model.layers} layers trains on "
            f"{len(self.labels)} domains, "
            f"and a control on each alone, from the same start. Capacities: {widths}. Training "
            f"documents per domain: {sizes}. Figures show the mean over a cell's seeds. "
            "Layer 0 is the embedding block."
        )
        if study.split.placebo:
            summary += " This is a placebo run: domains and specific words were dealt at random."
        covered = (
            f"documents and {self.seeds} seeds" if self.seeds > 1 else "documents, from one seed"
        )
        place = f"The cell is {', '.join(self.cell.values())}, and 95% intervals cover {covered}."
        blocks = [
            *question_blocks(self.labels, self.cell, place),
            *self._scores(),
            *self._behaviour(),
            *self._losses(),
            *corpus_blocks(self.labels, self.sizes),
        ]
        return Section("Domain study", summary, read_json(REPORTS / "claims.json"), blocks)

    def _named(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(domain=table["domain"].map(self.labels))

    def _scores(self) -> Iterator[Block]:
        scores = _read("scores")
        svcca = where(scores, measure="svcca")
        yield drawn(
            FIGURES / "dynamics",
            figures.dynamics(where(svcca, **self.cell), self.labels),
            "Training dynamics",
            "The paper's in-sample score in the same cell. It is 1 at the shared start. Dashed "
            "lines are two untrained models with different starts: a curve near its dashed line "
            "shows no more than any two networks share. The dotted line is independent noise.",
        )
        yield drawn(
            FIGURES / "controls",
            figures.controls(where(svcca, **self.cell), self.labels),
            "The score beside its controls",
            "Best checkpoints in the same cell, with 95% bands over documents alone. control: "
            "mixed against its control. other_domain: against the other controls (D12). "
            "ceiling: two controls that differ only in data order and masks. other_seed: different "
            "starts, to be read against untrained (D2). size_matched, where run: a control with "
            "as many documents as the mixed model.",
        )
        yield drawn(
            FIGURES / "measures",
            figures.measures(where(scores, **self.cell)),
            "Other measures",
            "The same comparisons, averaged over domains. Trust an order that all measures share.",
        )
        for subset, (name, advice) in SUBSETS.items():
            yield drawn(
                FIGURES / f"heat_{subset}",
                figures.heat_maps(
                    where(svcca, subset=subset), self.labels, self.capacities, self.sizes
                ),
                f"Capacity by data: {name}",
                "The in-sample score and, in brackets, the held-out one, by "
                f"{'document' if subset == 'all' else 'word type'}. The last column is two "
                f"untrained models on the same rows. A dash: too few rows or types. {advice}",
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
        areas = where(_read("details/separation"), seed=self.seed, **most)
        pictured = (
            where(points, seed=self.seed, **most).groupby("domain", sort=False)
            if len(points)
            else ()
        )
        for number, (domain, rows) in enumerate(pictured):
            yield drawn(
                FIGURES / f"pca_{domain}",
                figures.pca(rows, where(areas, domain=domain), self.capacities),
                f"General and specific words in one PCA: {self.labels[domain]}",
                "One occurrence of each word, at the most data. The AUC says how well each model "
                "separates the two classes in all its dimensions, on held-out words that it "
                "saw equally often; 0.5 is no separation (D10).",
                folded=number > 0,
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
    publish_section(REPORTS, DomainReport(stage.settings).section())
