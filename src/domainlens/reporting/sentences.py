"""Pieces of the sentences that pages make from their tables."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from domainlens.reporting.blocks import Finding

MOST_LISTED = 6
REASONS = {
    "not_tested": "the run could not test",
    "undertrained": "the models have not learned enough for",
    "too_few_seeds": "there are too few seeds for",
    "depends_on_measure": "the measures disagree on",
    "within_noise": "the effect is within noise for",
}


def listed(names: Iterable[Any], most: int = MOST_LISTED) -> str:
    *others, last = every = list(map(str, names))
    if len(every) > most:
        others, last = every[: most - 1], f"{len(every) - most + 1} more"
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def layers_named(layers: Iterable[int]) -> str:
    """Such as `layers 0 to 3 and 6`."""
    numbers, runs = sorted(layers), []
    for _, run in groupby(enumerate(numbers), key=lambda entry: entry[1] - entry[0]):
        found = [number for _, number in run]
        runs += [f"{found[0]} to {found[-1]}"] if len(found) > 2 else list(map(str, found))
    return f"layer{'s' * (len(numbers) > 1)} {listed(runs, len(runs))}"


def capitalised(sentence: str) -> str:
    return sentence[:1].upper() + sentence[1:]


def verdict_findings(claims: Sequence[dict[str, Any]]) -> list[Finding]:
    """A sentence for each firm verdict, and one for all that are withheld."""
    firm = [claim for claim in claims if claim["verdict"] != "inconclusive"]
    findings = [
        (
            f"Claim {claim['id']} is {claim['verdict']}: \u201c{claim['statement']}\u201d.",
            claim["id"],
        )
        for claim in firm
    ]
    causes = [
        f"{words} {listed(ids, len(ids))}"
        for reason, words in REASONS.items()
        if (ids := [claim["id"] for claim in claims if claim.get("reason") == reason])
    ]
    if causes:
        count = f"{len(claims) - len(firm)} of the {counted(len(claims), 'claim')}"
        findings.append((f"There is no verdict on {count}: {'; '.join(causes)}.", "claims"))
    return findings
