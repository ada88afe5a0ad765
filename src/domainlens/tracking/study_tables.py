"""The tables of a study repository as typed frames, for a notebook."""

from contextlib import chdir
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Self

import pandas as pd

from domainlens.analysis.judging.tidy import COUNTS
from domainlens.errors import InputError
from domainlens.tracking.results import Results
from domainlens.tracking.revisions import commit_of

WHOLE_NUMBERS = [*COUNTS, "layer", "layer_b", "step"]


@dataclass(frozen=True, eq=False)
class StudyTables:
    scores: pd.DataFrame
    losses: pd.DataFrame
    test_losses: pd.DataFrame
    claims: pd.DataFrame

    @classmethod
    def of(cls, results: Results) -> Self:
        scores, losses, test_losses = (
            _typed(results.table(name)) for name in ("scores", "losses", "test_losses")
        )
        return cls(scores, losses, test_losses, pd.DataFrame(results.json("claims")))

    def __repr__(self) -> str:
        return ", ".join(f"{name}: {len(table):,} rows" for name, table in vars(self).items())

    def _repr_html_(self) -> str:
        nested = self.claims.map(lambda value: isinstance(value, list | dict)).any()
        claims = self.claims.loc[:, ~nested].to_html(index=False, na_rep="")
        return f"<p>{self!r}</p>{claims}"


class Studies(dict[str, StudyTables]):
    """The studies that are built, by key or as attributes."""

    def __getattr__(self, name: str) -> StudyTables:
        if name not in self:
            raise AttributeError(f"there are no results of '{name}', only of {', '.join(self)}")
        return self[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def _repr_html_(self) -> str:
        return "".join(f"<h4>{escape(name)}</h4>{s._repr_html_()}" for name, s in self.items())


def load(folder: str | Path = ".", rev: str | None = None) -> Studies:
    """From the workspace or, with `rev`, from a git revision or a DVC experiment."""
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        raise InputError(f"{folder} is no folder; give the one that holds a study's params.yaml")
    with chdir(folder):
        commit = commit_of(rev) if rev else None
        if rev and not commit:
            raise InputError(f"'{rev}' is no git revision or DVC experiment in {folder}; check it")
        found = Results.at(commit)
    if not found:
        cure = "commit reports/ to keep them" if rev else "run `domainlens run` there"
        raise InputError(f"{rev or folder} has no results; {cure}")
    return Studies({name: StudyTables.of(results) for name, results in found.items()})


def _typed(table: pd.DataFrame) -> pd.DataFrame:
    """Two models have their best epochs at different times, so `best` has no number."""
    if "step" in table:  # in a series, no domain stands for all the text
        table["domain"] = table["domain"].replace("", None)
    if "epoch" in table:
        best = table["epoch"] == "best"
        table["epoch"] = table["epoch"].mask(best).astype(float)
        if "best" not in table:
            table.insert(list(table).index("epoch") + 1, "best", best)
    return table.astype({column: "Int64" for column in WHOLE_NUMBERS if column in table})
