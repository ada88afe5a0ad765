"""The tables of a series, in memory and as files."""

from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any, Self

import pandas as pd

from domainlens.analysis.judging.tidy import read_table, write_table
from domainlens.files import read_json, write_json
from domainlens.similarity.display import axes
from domainlens.similarity.huge_rows import left_out

ABOUT = "series.json"
FILES = {
    name: f"{name}.csv"
    for name in ("scores", "losses", "geometry", "checkpoints", "settling", "between_domains")
} | {name: f"details/{name}.csv" for name in ("words", "passages")}  # these quote the text


@dataclass(frozen=True, eq=False)
class SeriesComparison:
    """A row whose `domain` is missing is about all the text."""

    scores: pd.DataFrame  # by step, reference, layer, domain and measure
    losses: pd.DataFrame  # with the divergence from the first checkpoint's predictions
    geometry: pd.DataFrame  # the directions kept, and the mean cosine between rows
    checkpoints: pd.DataFrame
    settling: pd.DataFrame
    between_domains: pd.DataFrame  # from the first checkpoint to the final one
    words: pd.DataFrame
    passages: pd.DataFrame
    about: dict[str, Any]

    @property
    def summary(self) -> str:
        about = self.about
        rows = f"{about['rows']:,} rows, one per {about['unit']}; {left_out(about['outliers'])}."
        return f"{len(self.checkpoints)} checkpoints of a {about['model']}. {rows}"

    @property
    def main_measure(self) -> str:
        """The first that has a held-out score throughout. Few rows leave SVCCA without one."""
        whole = self.scores[self.scores["domain"].isna()]
        missing = whole["held_out"].isna().groupby(whole["measure"], sort=False).sum()
        return str(missing.idxmin())

    def step_name(self, step: int, word: str = "step ") -> str:
        """A checkpoint that has no step of its own, such as a base model, goes by its name."""
        name = self.checkpoints.set_index("step")["checkpoint"][step]
        return f"{word}{int(step):,}" if any(map(str.isdigit, name)) and "/" not in name else name

    def grid(self, reference: str, value: str = "held_out") -> pd.DataFrame:
        """Layers by steps, on all the text, under the main measure."""
        rows = self.scores[self.scores["domain"].isna() & (self.scores["reference"] == reference)]
        rows = rows[rows["measure"] == self.main_measure]
        return rows.pivot(index="layer", columns="step", values=value)

    def plot(self, ax: Any = None) -> Any:
        """Each layer's way to the final checkpoint, on matplotlib axes, which are returned."""
        ax, grid = axes(ax, (6, 3.5)), self.grid("final")
        for layer, values in grid.iterrows():
            ax.plot(list(map(str, grid.columns)), values, marker="o", label=f"layer {layer}")
        ax.set(xlabel="Step", ylabel=f"Held-out {self.main_measure} against the final checkpoint")
        ax.legend()
        return ax

    def _repr_html_(self) -> str:
        table = self.grid("final").to_html(float_format="{:.3f}".format, na_rep="")
        return f"<p>{escape(self.summary)} Against the final checkpoint:</p>{table}"

    def save(self, folder: Path) -> None:
        for name, file in FILES.items():
            write_table(getattr(self, name), folder / file)
        write_json(folder / ABOUT, self.about)

    @classmethod
    def load(cls, folder: Path) -> Self:
        tables = {name: read_table(folder / file) for name, file in FILES.items()}
        for name in ("scores", "losses", "geometry"):
            tables[name]["domain"] = tables[name]["domain"].replace("", None)
        return cls(**tables, about=read_json(folder / ABOUT))
