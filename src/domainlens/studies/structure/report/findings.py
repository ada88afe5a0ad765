"""What the structure study's tables say, in sentences."""

from collections.abc import Iterator

import pandas as pd

from domainlens.analysis.judging.verdicts import MIN_SEEDS, RANK_RULES, has_learned
from domainlens.reporting.blocks import Finding
from domainlens.reporting.drawing import where
from domainlens.reporting.sentences import counted, listed
from domainlens.studies.structure.grid import at_the_end

RULES = dict(zip(RANK_RULES, ("By SVCCA", "With a fixed number of directions"), strict=True))


def findings(scores: pd.DataFrame, labels: dict[str, str], last: int) -> Iterator[Finding]:
    rows = where(at_the_end(scores), layer=last).dropna(subset="held_out")
    for measure, opening in RULES.items():
        own = where(rows, measure=measure)
        tasks = where(own, comparison="tagger").groupby("task")["held_out"].mean()
        if len(ranked := tasks.sort_values(ascending=False)):
            floor, twin = (
                where(own, comparison=name)["held_out"].mean()
                for name in ("untrained", "other_seed")
            )
            named = (f"{labels[str(task)]} ({score:.3f})" for task, score in ranked.items())
            yield (
                f"{opening}, the language model's last layer is closest to the predictor of "
                f"{next(named)}{', then ' + listed(named) if len(ranked) > 1 else ''}. An "
                f"untrained predictor scores {floor:.3f}, and a second language model {twin:.3f}.",
                f"taggers_layer_{last}",
            )


def trust(losses: pd.DataFrame) -> list[str]:
    seeds = losses["seed"].nunique()
    real = losses[losses["best"] & ~losses["model"].str.startswith("shuffled_")]
    learned = has_learned(real, "val_loss")
    advice = f" A verdict needs {MIN_SEEDS}, so another seed could change them." * (
        seeds < MIN_SEEDS
    )
    return [
        f"The numbers above rest on {counted(seeds, 'seed')}.{advice}",
        f"{learned.sum()} of the {len(learned)} models with real labels have learned about as much "
        "as a table of bigram counts, or more.",
        "Trust only an order on which both rules for the number of directions agree.",
    ]
