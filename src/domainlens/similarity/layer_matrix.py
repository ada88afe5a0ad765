"""Every layer of one model against every layer of another, with each layer decomposed once."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from tqdm import tqdm

from domainlens.errors import InputError
from domainlens.similarity.arrays import Array, as_layer, check_same_rows, check_widths
from domainlens.similarity.display import plot_grid
from domainlens.similarity.huge_rows import left_out
from domainlens.similarity.layer import decomposition_bytes
from domainlens.similarity.measures import checked_keep
from domainlens.similarity.neighbours import Grouping
from domainlens.similarity.prepared import (
    UNSCORED,
    ForCka,
    ForKnn,
    ForProcrustes,
    Prepared,
    Scored,
    Whitened,
)
from domainlens.similarity.selection import Selection
from domainlens.similarity.threads import in_parallel

if TYPE_CHECKING:
    import pandas as pd

# The second list's layers are held in groups of this size, and the first list is read for each.
PASS_BYTES = 1 << 30


class TooFewRowsError(InputError):
    """No pair of layers can be scored."""


@dataclass(frozen=True, eq=False)
class LayerMatrix:
    measure: str
    scores: Array  # [i, j] for xs[i] and ys[j]; NaN where the rows are too few for the directions
    rows: int
    outliers: int  # rows left out
    _chances: list[list[Callable[[], float]]] = field(repr=False)

    @cached_property
    def chance(self) -> Array:
        return np.array([[chance() for chance in row] for row in self._chances])

    def to_frame(self) -> "pd.DataFrame":
        """A row for each pair of layers."""
        import pandas as pd

        layer, layer_b = np.indices(self.scores.shape).reshape(2, -1)
        values = {"score": self.scores.ravel(), "chance": self.chance.ravel(), "rows": self.rows}
        return pd.DataFrame({"layer": layer, "layer_b": layer_b, **values})

    def plot(self, ax: Any = None) -> Any:
        """A heat map on matplotlib axes, which are returned."""
        return plot_grid(self.scores, self.measure, ax)

    def _repr_html_(self) -> str:
        import pandas as pd

        grid = pd.DataFrame(self.scores).rename_axis(index="layer", columns="layer_b")
        styled = grid.style.background_gradient("viridis", axis=None, vmin=0, vmax=1)
        caption = f"{self.measure} on {self.rows:,} rows; {left_out(self.outliers)}."
        return str(styled.format(precision=2, na_rep="too few rows").to_html(caption=caption))


def layers(
    xs: Sequence[Any],
    ys: Sequence[Any],
    measure: str = "svcca",
    *,
    keep: int | float = 0.99,
    k: int = 10,
    mask: Any = None,
    groups: Any = None,
    keep_outliers: bool = False,
) -> LayerMatrix:
    """In-sample scores for two lists of layers on the same rows, such as two `hidden_states`.

    A row that is huge in any layer is left out of all, unless `keep_outliers` is set. `keep` is
    for SVCCA, and `k` and `groups` are for `knn`.
    """
    first, second = _named_layers(xs, "xs"), _named_layers(ys, "ys")
    every = first | second
    for name, layer in every.items():
        check_same_rows(first["xs[0]"], layer, "xs[0]", name)
    check_widths(*(max(layer.shape[-1] for layer in side.values()) for side in (first, second)))
    given = Selection.of(first["xs[0]"], mask, groups)
    scored = given if keep_outliers else given.without_huge(every.values())
    return score_matrix(first, second, scored, measure, checked_keep(keep), k, given.rows)


def score_matrix(
    first: dict[str, Any],
    second: dict[str, Any],
    scored: Selection,
    measure: str,
    keep: int | float,
    k: int = 10,
    given_rows: int = 0,
    skip_constant: bool = False,
) -> LayerMatrix:
    """The layers, by their names, are read one at a time, so they may lie on disk."""
    every, preparation = first | second, _preparation(measure, keep, k, scored)
    width = max(layer.shape[-1] for layer in every.values())
    working = 16 * scored.rows * width + decomposition_bytes(width)
    cells: list[list[Scored]] = [[] for _ in first]
    names, step = list(second), max(1, PASS_BYTES // (4 * max(scored.rows, 1) * width))

    def prepare(name: str) -> Prepared | None:
        with suppress(*[InputError] if skip_constant else []):
            return preparation(scored.take(every[name]), name)
        return None

    def against(columns: list[Prepared | None], name: str) -> list[Scored]:
        row = prepare(name)
        found = [row.against(column) if row and column else UNSCORED for column in columns]
        bar.update(len(found))
        return found

    with tqdm(total=len(first) * len(second), desc="Every layer", unit=" pairs", delay=5) as bar:
        for start in range(0, len(names), step):
            columns = list(in_parallel(prepare, names[start : start + step], working))
            rows = in_parallel(partial(against, columns), list(first), working)
            cells = [row + more for row, more in zip(cells, rows, strict=True)]
            del columns, rows
    scores = np.array([[score for score, _ in row] for row in cells]).clip(-1, 1)
    if np.isnan(scores).all():
        raise TooFewRowsError(
            f"{scored.rows} rows are too few for the directions of these layers: any data would "
            "correlate perfectly. Give more rows, keep fewer or use CKA"
        )
    chances = [[chance for _, chance in row] for row in cells]
    return LayerMatrix(measure, scores, scored.rows, max(0, given_rows - scored.rows), chances)


def _named_layers(given: Any, name: str) -> dict[str, Any]:
    # In one 3-D array, a batch's sequences would pass for layers.
    if not isinstance(given, list | tuple) or not given:
        raise InputError(f"{name} is no list of layers; give one such as a model's hidden_states")
    return {f"{name}[{n}]": as_layer(layer, f"{name}[{n}]") for n, layer in enumerate(given)}


def _preparation(
    measure: str, keep: int | float, k: int, selection: Selection
) -> Callable[[Any, str], Prepared]:
    if measure == "knn":
        return partial(ForKnn, grouping=Grouping.of(selection, k), k=k)
    linear: dict[str, Callable[[Any, str], Any]] = {
        "svcca": partial(Whitened, keep=keep),
        "cca": Whitened,
        "pwcca": partial(Whitened, weighted=True),
        "cka": ForCka,
        "procrustes": ForProcrustes,
    }
    if measure not in linear:
        raise InputError(f"there is no measure {measure!r}; they are {', '.join(linear)}, knn")
    return linear[measure]
