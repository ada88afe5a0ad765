"""From replicates to effects, and from effects to a verdict. docs/verdicts.md states the rules.

A contrast is a frame with one row per domain, seed and perhaps more, and one column per block of
held-out groups. Frames subtract row by row and block by block, which pairs them.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from domainlens.analysis.measuring.replicates import BLOCK_COLUMNS
from domainlens.similarity.result import margin

UNITS = ["domain", "seed"]
# Differences below this are rounding, however steady they are.
ROUNDING = 1e-9
# A model whose loss is not this far below the unigram model's knows token frequencies alone.
LEARNED = 0.1


def pick(table: pd.DataFrame, by: Sequence[str] = (), **where: Any) -> pd.DataFrame:
    """The replicates of the matching rows, averaged to one row per domain, seed and `by`."""
    for column, wanted in where.items():
        table = table[table[column].isin(wanted if isinstance(wanted, list) else [wanted])]
    table = table.assign(**{unit: "" for unit in UNITS if unit not in table})
    columns = [column for column in BLOCK_COLUMNS if column in table] or ["score"]
    return table.groupby([*UNITS, *by])[columns].mean().dropna(how="all")


def at(frame: pd.DataFrame, axis: str, level: Any) -> pd.DataFrame:
    return frame[frame.index.get_level_values(axis) == level].droplevel(axis)


def trend(frame: pd.DataFrame, axis: str, order: Sequence[Any]) -> pd.DataFrame:
    """The change from the first level to the last along a line fitted to their ranks."""
    if len(order) < 2:
        return frame.iloc[:0].droplevel(axis)
    ranks = np.arange(len(order)) - (len(order) - 1) / 2
    weights = ranks / (ranks @ ranks) * (len(order) - 1)
    first, *rest = (at(frame, axis, level) * w for level, w in zip(order, weights, strict=True))
    return sum(rest, first)


@dataclass(frozen=True)
class Part:
    """One thing that must be above zero. A control can withhold support but not contradict."""

    name: str
    effect: float | None
    low: float | None
    high: float | None
    control: bool = False
    seeds: int = 0
    counts: dict[str, int] = field(default_factory=dict)


def part(name: str, contrast: pd.DataFrame, control: bool = False, **counts: int) -> Part:
    """The mean effect with a 95% interval over blocks, domains and seeds."""
    blocks = contrast.dropna(how="all").groupby(UNITS).mean()
    if blocks.empty:
        return Part(name, None, None, None, control, 0, counts)
    cells = blocks.mean(axis=1)
    effect, seeds = float(cells.mean()), cells.groupby("seed").mean()

    def between(means: pd.Series) -> tuple[float, float]:
        return means.var() / len(means), len(means) - 1

    # Documents lie within domains, so the spread of domains holds theirs, unless by luck.
    per_domain = blocks.groupby("domain").mean()
    sizes = per_domain.count(axis=1)
    within = ((per_domain.var(axis=1) / sizes).sum() / len(sizes) ** 2, (sizes - 1).sum())
    text = [spread for spread in (within, between(cells.groupby("domain").mean())) if spread[1]]
    sources = [max(text, key=lambda spread: margin(*spread))] if text else []
    sources += [between(seeds)] if len(seeds) > 1 else []
    if not sources:
        return Part(name, effect, None, None, control, len(seeds), counts)
    variance = sum(v for v, _ in sources)
    # Satterthwaite's degrees of freedom.
    half = margin(variance, variance**2 / sum(v**2 / f for v, f in sources)) if variance else 0.0
    return Part(name, effect, effect - half, effect + half, control, len(seeds), counts)


def within_margin(name: str, difference: pd.DataFrame, limit: float) -> list[Part]:
    """Two one-sided parts: the difference lies inside ±limit."""
    return [
        part(f"{name}: room below +{limit}", limit - difference),
        part(f"{name}: room above -{limit}", difference + limit),
    ]


def claim(identifier: str, statement: str, parts: list[Part], note: str = "") -> dict[str, Any]:
    """Supported if every interval lies above zero; contradicted if a main one lies below."""
    against = [p for p in parts if not p.control and p.high is not None and p.high < -ROUNDING]
    open_ = [p for p in parts if p.low is None or p.low <= ROUNDING]
    verdict = "contradicted" if against else "inconclusive" if open_ else "supported"
    deciding = (against or open_ or parts)[0]
    notes = [note] if note and deciding.low is None else []
    if deciding.low is None and not note:
        notes.append("Too little evidence for an interval.")
    if max(p.seeds for p in parts) == 1:
        notes.append("From one seed.")
    return {
        "id": identifier,
        "statement": statement,
        "verdict": verdict,
        "effect": deciding.effect,
        "low": deciding.low,
        "high": deciding.high,
        "decided_by": deciding.name,
        "note": " ".join(notes),
        "parts": [asdict(p) for p in parts],
    }


def unless_unlearned(
    claims: list[dict[str, Any]], losses: pd.DataFrame, loss: str
) -> list[dict[str, Any]]:
    """Scores between models that learned nothing have steady trends too, and mean nothing."""
    best = losses[losses["best"]]
    stuck = best[~(best["unigram_loss"] - best[loss] >= LEARNED)]
    if stuck.empty:
        return claims
    note = (
        f"Withheld: {len(stuck)} of {len(best)} models, such as {stuck['model'].iloc[0]}, learned "
        "little beyond token frequencies. Give more text or more epochs."
    )
    return [found | {"verdict": "inconclusive", "note": note} for found in claims]
