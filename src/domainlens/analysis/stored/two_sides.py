"""The scores of two stored models: layer by layer, by domain, and every layer against every."""

from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from domainlens.analysis.measuring.measures import Directions
from domainlens.analysis.stored.pairs import (
    Row,
    StoredLayer,
    score_pair,
    with_floor,
    working_bytes,
)
from domainlens.analysis.stored.states import States
from domainlens.analysis.stored.text_rows import Pool, TextRows
from domainlens.models.checkpoints.alignment import Encoded
from domainlens.similarity.arrays import blocks_of
from domainlens.similarity.layer_matrix import TooFewRowsError, score_matrix
from domainlens.similarity.selection import Selection
from domainlens.similarity.threads import in_parallel

MEASURES, DOMAIN_MEASURES = ("svcca", "pwcca", "cka", "procrustes"), ("svcca", "svcca_fixed", "cka")
MATRIX_ROWS = 12_000


def matrix_sample(
    rows: TextRows, texts: list[list[Encoded]], pool: Pool
) -> tuple[TextRows, list[Any]]:
    """What gives about MATRIX_ROWS rows once it is pooled, and each side's tokens in that."""
    units = np.arange(len(rows)) if pool == "token" else rows.documents
    drawn = np.random.default_rng(0).random(units[-1] + 1) < MATRIX_ROWS / (units[-1] + 1)
    sample = rows.only(drawn[units])
    totals = (sum(len(document.places) for document in side) for side in texts)
    pairs = zip(totals, sample.sides, strict=True)
    return sample, [np.isin(np.arange(total), side.tokens) for total, side in pairs]


@dataclass(frozen=True)
class TwoSides:
    states: list[States]
    twin: States | None  # untrained, in the place of one side
    twin_side: int
    sample: TextRows
    sampled_tokens: list[Any]

    def score(
        self, pairs: list[tuple[int, int]], rows: TextRows, directions: Directions, plain: bool
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """On all the rows, and on each domain's."""
        scopes = {None: rows} | ({} if plain else rows.by_domain())
        # Pairs that share the second model's layer go together, and decompose it once.
        shared = [list(group) for _, group in groupby(pairs, key=lambda pair: pair[1])]
        tasks = [(domain, scope, group) for domain, scope in scopes.items() for group in shared]
        width = max(width for side in self.states for width in side.widths)
        with tqdm(total=len(scopes) * len(pairs), desc="Scoring", unit=" pairs", delay=2) as bar:
            work = partial(self._score, directions, plain, bar)
            found = in_parallel(work, tasks, working_bytes(len(rows), width, layers=3))
            table = pd.DataFrame(chain.from_iterable(found))
        whole = table["domain"].isna()
        return table[whole].drop(columns="domain"), table[~whole].reset_index(drop=True)

    def _score(self, directions: Directions, plain: bool, bar: Any, task: Any) -> list[Row]:
        domain, rows, pairs = task
        measures, table = MEASURES if domain is None else DOMAIN_MEASURES, []
        blocks = blocks_of(rows.documents) if domain is None else rows.domain_blocks[rows.documents]
        y, twin = StoredLayer(self.states[1], pairs[0][1], rows.sides[1]), None
        for pair in pairs:
            x = StoredLayer(self.states[0], pair[0], rows.sides[0])
            found = score_pair(x, y, measures, directions, None if plain else blocks)
            by_word = floor = {m: {"score": np.nan, "held_out": np.nan} for m in measures}
            if self.twin:
                if not twin:
                    twin = StoredLayer(self.twin, pair[self.twin_side], rows.sides[self.twin_side])
                sides = (x, twin) if self.twin_side else (twin, y)
                floor = score_pair(*sides, measures, directions, blocks, False, DOMAIN_MEASURES)
                twin = twin if self.twin_side else None
                del sides
            if domain is None and not plain:
                by_word = score_pair(x, y, measures, directions, blocks_of(rows.words), False)
            for measure, row in found.items():
                more = {"types": rows.types, "held_out_words": by_word[measure]["held_out"]}
                labels = {"domain": domain, "layer": pair[0], "layer_b": pair[1]}
                table.append(labels | with_floor(row | more, floor[measure]))
            del x  # before the next is read
            bar.update()
        return table

    def matrix(self, pool: Pool, huge: Any, keep: int | float) -> pd.DataFrame:
        rows, _ = self.sample.scored(pool, huge)
        first, second = (
            {
                f"layer {layer} of the {name} model": states.rows(layer, members, tokens)
                for layer in range(len(states.widths))
            }
            for name, states, members, tokens in zip(
                ("first", "second"), self.states, rows.sides, self.sampled_tokens, strict=True
            )
        )
        try:
            every = Selection(len(rows), None, None, None)
            return score_matrix(first, second, every, "svcca", keep, skip_constant=True).to_frame()
        except TooFewRowsError:  # the notes in the table say so, and CKA has its scores
            return pd.DataFrame()
