"""When a verdict may be given. docs/verdicts.md states these rules for readers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from domainlens.analysis.judging.estimates import NOTHING
from domainlens.analysis.judging.parts import ABOVE, Part, detectable, outcomes
from domainlens.analysis.measuring.measures import MEASURES

MIN_SEEDS = 3
# A model has learned once it closes this share of the gap from `unigram_loss` to `count_loss`.
LEARNED_SHARE = 0.9
# SVCCA with a share of the variance, and with a fixed number of directions. Both must agree.
RANK_RULES = ("svcca", "svcca_fixed")
VERDICTS = {1: "supported", -1: "contradicted"}
NOTES = {
    "undertrained": "Models that it needs have not learned what a table of bigram counts knows. "
    "Train them for longer.",
    "too_few_seeds": f"It rests on fewer than {MIN_SEEDS} seeds, and another could reverse it. "
    "More seeds would give it a fair test.",
    "depends_on_measure": "The measures do not agree. More seeds would tell whether that is noise "
    "or a true difference between them.",
    "within_noise": "It is not beyond noise and beyond its controls. More seeds would show smaller "
    "effects.",
}

Scores = TypeVar("Scores")


@dataclass(frozen=True)
class Claim(Generic[Scores]):
    id: str
    statement: str
    parts: Callable[[Scores], list[Part]]
    needs: str = "The run lacks the scores that it needs."  # said when it could not be tested


@dataclass(frozen=True)
class Evidence(Generic[Scores]):
    """A study's results by measure, three times over. Each set lies within the one after it."""

    replicated: Mapping[str, Scores]  # of models that have learned, with enough seeds
    learned: Mapping[str, Scores]
    everything: Mapping[str, Scores]
    undertrained: str = ""  # which models have not learned, in a sentence


def has_learned(losses: pd.DataFrame, loss: str) -> pd.Series:
    """For each row of a table of losses. Where counts do no better than frequencies, there is
    no gap to close, and a model must beat the frequencies."""
    gap = (losses["unigram_loss"] - losses["count_loss"]).clip(lower=0)
    return losses["unigram_loss"] - losses[loss] > LEARNED_SHARE * gap


def falling_short(best: pd.DataFrame, loss: str, labels: list[str]) -> str:
    """A sentence on the models that have not learned, if there are any."""
    if (failed := best[~has_learned(best, loss)]).empty:
        return ""
    example = " ".join(failed.iloc[0][labels])
    return f"{len(failed)} of {len(best)} models fall short, such as {example}."


def judge_all(claims: Sequence[Claim[Scores]], evidence: Evidence[Scores]) -> list[dict[str, Any]]:
    return [judge(claim, evidence) for claim in claims]


def judge(claim: Claim[Scores], evidence: Evidence[Scores]) -> dict[str, Any]:
    """From the best evidence that can test the claim; anything less is a reason to withhold."""
    for reason, scores in (  # noqa: B007
        (None, evidence.replicated),
        ("too_few_seeds", evidence.learned),
        ("undertrained", evidence.everything),
    ):
        parts = claim.parts(scores[RANK_RULES[0]]) if RANK_RULES[0] in scores else []
        if parts and all(part.testable for part in parts):
            break
    else:
        return _record(claim, parts, 0, "not_tested", claim.needs)
    if not reason and _seeds(parts) < MIN_SEEDS:
        reason = "too_few_seeds"
    if reason:
        notes = [evidence.undertrained] if reason == "undertrained" else []
        return _record(claim, parts, 0, reason, " ".join([*notes, NOTES[reason]]).strip())
    others = {name: claim.parts(found) for name, found in scores.items() if name != RANK_RULES[0]}
    verdict, reason, deciding = weigh(parts, others)
    note = NOTES.get(reason or "", "")
    if reason == "depends_on_measure":
        alone = (
            f"{VERDICTS.get(_verdict(outcomes(own)), 'inconclusive')} under {MEASURES[name].label}"
            for name, own in ({RANK_RULES[0]: parts} | others).items()
            if own and all(part.testable for part in own)
        )
        note += f" Taken alone, it is {'; '.join(alone)}."
    record = _record(claim, parts, verdict, reason, note, deciding)
    fixed = {row["name"]: row for part in others.get(RANK_RULES[1], ()) for row in _describe(part)}
    for row in record["parts"]:
        if (other := fixed.get(row["name"], row))["effect"] != row["effect"]:
            row["fixed"] = {key: other[key] for key in ("effect", "low", "high")}
    return record


def weigh(
    parts: list[Part], others: Mapping[str, list[Part]]
) -> tuple[int, str | None, list[Part]]:
    """The verdict, the reason if there is none, and the parts that contradict the claim.

    `others` holds the same parts under the other measures.
    """
    found = {name: _padded(outcomes(own), len(parts)) for name, own in others.items()}
    ruled = [outcomes(parts), *(found.pop(name) for name in RANK_RULES[1:] if name in found)]
    firm = []
    for place, side in enumerate(ruled[0]):
        agreed = all(rule[place] == side for rule in ruled)
        opposed = any(measure[place] == -side for measure in found.values())
        firm.append(side if agreed and not opposed else 0)
    if verdict := _verdict(firm):
        return verdict, None, [part for part, side in zip(parts, firm, strict=True) if side < 0]
    return 0, "depends_on_measure" if any(map(_verdict, ruled)) else "within_noise", []


def _padded(found: list[int], parts: int) -> list[int]:
    """A measure that lacks the scores for a claim says nothing about it."""
    return found if len(found) == parts else [0] * parts


def _verdict(found: Sequence[int]) -> int:
    return min(found)  # one part against contradicts, and support needs them all


def _seeds(parts: list[Part]) -> int:
    return min((found.seeds for part in parts for found, _ in part.estimates), default=0)


def _record(
    claim: Claim[Any],
    parts: list[Part],
    verdict: int,
    reason: str | None,
    note: str,
    against: Sequence[Part] = (),
) -> dict[str, Any]:
    tested = reason != "not_tested"
    shown = _telling(_weakest(against or parts), firm=not reason) if tested else dict[str, Any]()
    record = {
        "id": claim.id,
        "statement": claim.statement,
        "verdict": VERDICTS.get(verdict, "inconclusive"),
        "finding": _finding(shown) if tested else "The run could not test this.",
        **{key: shown.get(key) for key in ("effect", "low", "high")},
        "decided_by": shown.get("name", ""),
        "seeds": _seeds(parts),
        "detectable": _number(detectable(parts)) if tested else None,
        "note": note,
    }
    if reason:
        leaning = VERDICTS[min(part.leaning for part in parts)] if tested else None
        record |= {"reason": reason, "leaning": leaning}
    return record | {"parts": [row for part in parts for row in _describe(part)]}


def _weakest(parts: Sequence[Part]) -> Part:
    """The part that is furthest on the wrong side or, if none is, the least certain one."""
    wrong = [part for part in parts if part.leaning < 0]
    if wrong:
        return min(wrong, key=lambda part: (part.p_value, part.room))
    return max(parts, key=lambda part: (part.p_value, -part.room))


def _telling(part: Part, firm: bool) -> dict[str, Any]:
    """The part's own quantity, unless it is a control that stands in the way of a verdict."""
    rows = _describe(part)
    if firm or part.leaning < 0:
        return rows[0]
    doubts = [
        (part.side * (found.value - bound) <= 0, found.p_value(bound))
        for found, bound in part.estimates
    ]
    return rows[doubts.index(max(doubts))]


def _describe(part: Part) -> list[dict[str, Any]]:
    rows = []
    for name, (measured, bound) in part.tests.items():
        found = measured or NOTHING
        low, high = map(_number, found.interval)
        rows.append(
            {
                "name": name,
                "effect": _number(found.value),
                "low": low,
                "high": high,
                "needs": f"{'above' if part.side == ABOVE else 'below'} {bound:g}",
                "unit": part.unit,
                "bound": bound,
                "side": part.side,
                "by_seed": [value for value in found.by_seed if not np.isnan(value)],
                "control": name != part.name,
                "seeds": found.seeds,
                "counts": part.counts if name == part.name else {},
            }
        )
    return rows


def _finding(part: dict[str, Any]) -> str:
    name = part["name"].partition(" (against")[0]
    interval = (
        "" if part["low"] is None else f" (95% interval {part['low']:.3f} to {part['high']:.3f})"
    )
    measured = f"{name[0].upper()}{name[1:]} is {part['effect']:.3f}{interval}"
    return f"{measured}; the claim needs it {part['needs']}."


def _number(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
