"""What a series' tables say, in sentences."""

from collections.abc import Iterator

from domainlens.analysis.measuring.measures import MEASURES
from domainlens.reporting.blocks import Finding
from domainlens.reporting.domain_tests import domain_findings
from domainlens.reporting.sentences import capitalised, layers_named, listed
from domainlens.studies.series.measuring.result import SeriesComparison

# A layer has collapsed once two of its rows point this nearly the same way, on average.
COLLAPSED = 0.9
NAMED_WORDS = 5


def findings(found: SeriesComparison) -> list[Finding]:
    return [
        *_checkpoints(found),
        *_loss(found),
        *_layers(found),
        *_settling(found),
        *_collapse(found),
        *domain_findings(found.between_domains),
        *_words(found),
    ]


def _checkpoints(found: SeriesComparison) -> Iterator[Finding]:
    for name, reason in found.about["left_out"].items():
        yield f"{name} is left out: {reason}.", ""
    repeated = found.checkpoints[found.checkpoints["identical_to"] != ""]
    for earliest, later in repeated.groupby("identical_to", sort=False)["checkpoint"]:
        yield f"{listed([earliest, *later])} are identical in every state that was read.", ""


def _loss(found: SeriesComparison) -> Iterator[Finding]:
    rows = found.losses[found.losses["domain"].isna()].dropna(subset="loss")
    if len(rows) < 2:
        return
    first, final, best = rows.iloc[0], rows.iloc[-1], rows.loc[rows["loss"].idxmin()]
    sentence = (
        f"The loss goes from {first['loss']:.3f} at {found.step_name(first['step'])} to "
        f"{final['loss']:.3f} at {found.step_name(final['step'])}."
    )
    if best["step"] not in (first["step"], final["step"]):
        sentence += f" It is lowest at {found.step_name(best['step'])}, with {best['loss']:.3f}."
    yield sentence, "losses"


def _layers(found: SeriesComparison) -> Iterator[Finding]:
    notes = found.grid("first", "note")
    if len(frozen := notes.index[(notes == "identical").all(axis=1)]):
        yield f"There is exactly no change in {layers_named(frozen)}.", "steps"
    overall = found.grid("first").iloc[:, -1].drop(frozen).dropna()
    if overall.empty:
        return
    floors, layer = found.grid("first", "floor_held_out").iloc[:, -1], overall.idxmin()
    sentence = ""
    if (overall <= floors[overall.index]).all():  # then their order says little
        named = layers_named(overall.index)
        sentence = f"No more is left of the first checkpoint in {named} than random weights share. "
    sentence += (
        f"Layer {layer} changed most: its final state scores {overall[layer]:.3f} against its "
        f"first, where an untrained model scores {floors[layer]:.3f} "
        f"({MEASURES[found.main_measure].label}, held out)."
    )
    if len(overall) > 1:
        sentence += f" Layer {overall.idxmax()} changed least, and scores {overall.max():.3f}."
    yield sentence, "steps"


def _settling(found: SeriesComparison) -> Iterator[Finding]:
    rows = found.settling[found.settling["changed"].astype(bool)]
    rows = rows[rows["measure"] == found.main_measure]
    if rows.empty or len(found.checkpoints) < 3:
        return

    def by_step(column: str) -> str:
        layers = rows.groupby(column)["layer"]
        return "; in ".join(
            f"{layers_named(own)} by {found.step_name(step)}" for step, own in layers
        )

    yield f"Half of the way to the final state is covered in {by_step('halfway')}.", "when"
    settled = by_step("settled")
    sentences = [f"Nearly all of that way is covered in {settled}."] if settled else []
    if len(moving := rows["layer"][rows["settled"].isna()]):
        verb = "were" if len(moving) > 1 else "was"
        sentences.append(f"{capitalised(layers_named(moving))} {verb} still changing at the end.")
    yield " ".join(sentences), "when"


def _collapse(found: SeriesComparison) -> Iterator[Finding]:
    whole = found.geometry[found.geometry["domain"].isna()]
    cosines = whole.pivot(index="layer", columns="step", values="cosine")
    layer = cosines.iloc[:, -1].fillna(0).idxmax()
    own = cosines.loc[layer]
    if own.iloc[-1] > COLLAPSED and len(before := own[own < COLLAPSED]):
        yield (
            f"Layer {layer} collapses, so that its rows point nearly one way. Their mean cosine is "
            f"{before.iloc[-1]:.2f} at {found.step_name(before.index[-1])}, and {own.iloc[-1]:.2f} "
            "at the end.",
            "geometry",
        )


def _words(found: SeriesComparison) -> Iterator[Finding]:
    if len(words := found.words["word"][:NAMED_WORDS]):
        quoted = listed(f"\u201c{word}\u201d" for word in words)
        yield f"The words that moved most are {quoted}.", "words_that_moved_most"
