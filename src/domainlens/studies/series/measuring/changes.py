"""When each layer settles, and which words and passages moved most."""

import numpy as np
import pandas as pd

from domainlens.analysis.judging.settling import settling
from domainlens.analysis.stored.states import States
from domainlens.analysis.stored.text_rows import TextRows
from domainlens.similarity.selection import Selection

LISTED, LEAST_OCCURRENCES, LEAST_PASSAGE_ROWS = 25, 5, 10


def settled_steps(scores: pd.DataFrame) -> pd.DataFrame:
    """On the held-out score against the final checkpoint. From `halfway` on it stays in the upper
    half of its range, and from `settled` on within a twentieth of that range of 1."""
    table = []
    towards = scores[(scores["reference"] == "final") & scores["domain"].isna()]
    for (measure, layer), rows in towards.groupby(["measure", "layer"]):
        steps, values = rows["step"].to_numpy(float), rows["held_out"].to_numpy()
        if not np.isnan(values).any():
            lowest = np.minimum.accumulate(values[::-1])[::-1]
            table.append(
                {
                    "measure": measure,
                    "layer": layer,
                    "changed": bool((rows["note"] != "identical").any()),
                    "halfway": steps[np.argmax(lowest >= (values.min() + 1) / 2)],
                    "settled": settling(steps, values, least_band=0)["converged"],
                }
            )
    columns = ["measure", "layer", "changed", "halfway", "settled"]
    return pd.DataFrame(table, columns=columns).astype({"halfway": "Int64", "settled": "Int64"})


def moved_most(
    first: States, final: States, rows: TextRows, starts: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Words and passages by `movement`: one less the cosine of a row's first and final state in
    the last layer, each about its own checkpoint's mean. `starts` are the documents' texts."""
    members, layer = rows.sides[0], max(first.digests)
    before, after = (states.rows(layer, members) for states in (first, final))
    every = Selection.of(before)
    means = [sum(c.sum(0, float) for c in every.chunks(s)) / len(rows) for s in (before, after)]
    movement = []
    for a, b in zip(every.chunks(before), every.chunks(after), strict=True):
        a, b = a - means[0], b - means[1]
        norms = np.sqrt(np.vecdot(a, a) * np.vecdot(b, b))
        movement.append(1 - np.vecdot(a, b) / np.where(norms > 0, norms, np.nan))
    table = pd.DataFrame(
        {
            "word": rows.words,
            "document": rows.documents,
            "movement": np.concatenate(movement),
            "loss_change": members.means(final.per_token("loss") - first.per_token("loss")),
        }
    )

    def top(key: str, least: int) -> pd.DataFrame:
        found = table.groupby(key).agg(
            rows=("movement", "size"),
            movement=("movement", "mean"),
            loss_change=("loss_change", "mean"),
        )
        enough = (found["rows"] >= min(least, found["rows"].max())) & (found["movement"] > 1e-9)
        return found[enough].nlargest(LISTED, "movement").reset_index()

    passages = top("document", LEAST_PASSAGE_ROWS)
    numbers = passages.pop("document").to_numpy(int)
    passages.insert(0, "text", [starts[number] for number in numbers])
    passages.insert(0, "domain", rows.domains[numbers])
    return top("word", LEAST_OCCURRENCES), passages
