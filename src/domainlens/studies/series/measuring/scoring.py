"""Each checkpoint against the first, the previous and the final one, a layer at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, product
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from domainlens.analysis.measuring.measures import Directions
from domainlens.analysis.stored.pairs import (
    Row,
    StoredLayer,
    require_scoring_memory,
    score_pair,
    with_floor,
    working_bytes,
)
from domainlens.analysis.stored.states import States
from domainlens.analysis.stored.text_rows import TextRows
from domainlens.similarity.threads import in_parallel
from domainlens.studies.series.grid import Step

HELD_LAYERS = 5  # the first, the previous, this one, the final and the untrained


@dataclass(frozen=True)
class SeriesScorer:
    states: dict[Step, States]
    untrained: States
    measures: Sequence[str]
    directions: Directions

    def tables(self, rows: TextRows) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The scores, and each layer's geometry."""
        scopes, width = {None: rows} | rows.by_domain(), max(self.untrained.widths)
        tasks = list(product(scopes.items(), self.untrained.digests))
        require_scoring_memory(len(rows), width, HELD_LAYERS, grouped=True)
        with tqdm(total=len(tasks) * len(self.states), desc="Scoring", delay=2) as bar:
            needed = working_bytes(len(rows), width, HELD_LAYERS)
            found = list(in_parallel(partial(self._layer, bar), tasks, needed))
        scores, geometry = (
            pd.DataFrame(chain.from_iterable(table)).sort_values("step", kind="stable")
            for table in zip(*found, strict=True)
        )
        return scores.reset_index(drop=True), geometry.reset_index(drop=True)

    def _layer(self, bar: Any, task: Any) -> tuple[list[Row], list[Row]]:
        (domain, rows), layer = task
        members, blocks = rows.sides[0], rows.domain_blocks[rows.documents]
        first, *_, final = self.states.values()
        held: dict[str, StoredLayer] = {}
        scored: dict[tuple[str, str], dict[str, Row]] = {}

        def opened(states: States) -> StoredLayer:
            if (digest := states.digests[layer]) not in held:
                held[digest] = StoredLayer(states, layer, members)
            return held[digest]

        def score(a: States, b: States) -> dict[str, Row]:
            if (key := (a.digests[layer], b.digests[layer])) not in scored:
                spread = a is not self.untrained
                sides = opened(a), opened(b)
                scored[key] = score_pair(*sides, self.measures, self.directions, blocks, spread)
            return scored[key]

        scores, geometry, previous = [], [], None
        for step, states in self.states.items():
            labels = {"step": step.step, "checkpoint": step.checkpoint}
            place = {"layer": layer, "domain": domain}
            for name, reference in {"first": first, "previous": previous, "final": final}.items():
                for measure, row in score(states, reference).items() if reference else ():
                    floor = score(self.untrained, reference or states)[measure]
                    found = with_floor(row | {"types": rows.types}, floor)
                    scores.append(labels | {"reference": name} | place | found)
            geometry.append(labels | place | _geometry(opened(states), self.directions))
            needed = {side.digests[layer] for side in (first, final, states, self.untrained)}
            for digest in held.keys() - needed:
                del held[digest]
            previous = states
            bar.update()
        return scores, geometry


def _geometry(stored: StoredLayer, directions: Directions) -> Row:
    """How many directions SVCCA keeps, and the mean cosine between two different rows."""
    count, total = stored.selection.rows, np.zeros(stored.array.width)
    for rows in stored.selection.chunks(stored.array):
        total += (1 / np.sqrt(np.vecdot(rows, rows)).clip(1e-30)) @ rows
    return {
        "directions": stored.layer.side.leading(directions.keep).shape[1] if stored.layer else None,
        "cosine": (total @ total - count) / (count * (count - 1)) if count > 1 else np.nan,
    }
