"""The structure paper's claims. Its "second LSTM layer" is the last layer of any model."""

from itertools import combinations, pairwise

import pandas as pd

from domainlens.analysis.judging.contrasts import at, pick
from domainlens.analysis.judging.parts import ABOVE, BELOW, Part, within_margin
from domainlens.analysis.judging.verdicts import Claim
from domainlens.studies.structure.judging.evidence import Curves, after_first_epoch, change

KINDS = ("syntax", "semantics", "topic")
CLEARLY_BELOW = 0.9
# S9: accuracy that moves less than this is flat, and a score that moves more has moved.
FLAT = 0.02
UNTRAINED = "an untrained tagger"

Turns = dict[tuple[str, str], float]  # an epoch for each seed and block


def _turning_points(curve: pd.DataFrame, sign: int) -> Turns:
    """The lowest (-1) or highest (1) inner epoch. Each seed and block gets that of the other seeds
    and blocks, so that its own noise makes no turn."""
    by_seed = curve.droplevel("domain").unstack("seed").iloc[1:].dropna().iloc[:-1]
    if by_seed.empty:
        return {}
    blocks, seeds = (by_seed.columns.get_level_values(level) for level in (0, 1))
    turns, values = {}, sign * by_seed.to_numpy()
    for block, seed in by_seed.columns:
        others = (blocks != block) & ((seeds != seed) | (seeds.nunique() == 1))
        turns[seed, block] = by_seed.index[values[:, others].sum(1).argmax()]
    return turns


def _at_turns(curve: pd.DataFrame, turns: Turns) -> pd.DataFrame:
    found = at(curve, "epoch", 0.0) * float("nan")
    values = curve.to_dict("index")
    for (seed, block), epoch in turns.items():
        if row := values.get(("", seed, epoch)):
            found.loc[("", seed), block] = row[block]
    return found


def _legs(curves: Curves, turns: Turns, comparison: str, **where: object) -> list[pd.DataFrame]:
    """The change from the start to the turn, and from there to the end."""
    curve = curves.of(comparison, **where)
    turn = _at_turns(curve, turns)
    return [turn - at(curve, "epoch", 0.0), curves.final(comparison, **where) - turn]


def _last_converges_first(curves: Curves) -> list[Part]:
    first, last = (curves.settled("converged", "final", layer=n) for n in (1, curves.last))
    lead = curves.later_by(first, last) if curves.last > 1 else first.iloc[:0]
    return [
        Part("the last layer's lead in converging, in epochs,", lead, resolution=1, unit="epochs")
    ]


def _other_seed_bounds(curves: Curves) -> list[Part]:
    return [
        Part(
            f"the score of {name} against another seed less that against the {task} tagger",
            curves.final("other_seed", layer=layer)
            - curves.final("tagger", layer=layer, task=task),
        )
        for layer, name in enumerate(curves.layers)
        for task in curves.kinds
    ]


def _layers_are_similar(curves: Curves) -> list[Part]:
    parts = []
    for (a, name_a), (b, name_b) in combinations(enumerate(curves.layers), 2):
        score, name = (
            curves.final("layers", layer=a, layer_b=b),
            f"the score of {name_a} against {name_b}",
        )
        parts += [
            Part(name, score, BELOW, CLEARLY_BELOW),
            Part(f"{name}, less that of {UNTRAINED}", score - curves.final("untrained", layer=b)),
        ]
    return parts


def _embedding_declines(curves: Curves) -> list[Part]:
    trained, untrained = (change(curves.of(name, layer=0)) for name in ("tagger", "untrained"))
    name = "the change in the embedding's score after the first epoch"
    return [Part(name, trained, BELOW, controls={UNTRAINED: untrained})]


def _dips_then_rises(curves: Curves) -> list[Part]:
    dips = _turning_points(curves.of("tagger", layer=1), -1)
    (fall, rise), controls = (_legs(curves, dips, c, layer=1) for c in ("tagger", "untrained"))
    name = "the change in the first layer's score"
    return [
        Part(f"{name} up to its lowest point", fall, BELOW, controls={UNTRAINED: controls[0]}),
        Part(f"{name} after its lowest point", rise, controls={UNTRAINED: controls[1]}),
    ]


def _ordered_by_kind(curves: Curves) -> list[Part]:
    top = {k: curves.final("tagger", layer=curves.last, task=curves.tasks(k)) for k in KINDS}
    return [
        Part(f"the last layer's score against {a} less that against {b}", top[a] - top[b])
        for a, b in pairwise(KINDS)
    ]


def _settle_in_order(curves: Curves) -> list[Part]:
    epochs = {
        kind: curves.settled("stabilised", "tagger", layer=curves.last, task=curves.tasks(kind))
        for kind in KINDS
    }
    return [
        Part(
            f"the number of epochs by which {b} stabilises after {a}",
            curves.later_by(epochs[b], epochs[a]),
            resolution=1,
            unit="epochs",
        )
        for a, b in pairwise(KINDS)
    ]


def _real_less_shuffled(curves: Curves, kind: str, side: int) -> list[Part]:
    parts = []
    for layer in sorted({1, curves.last}):
        real, shuffled = (
            after_first_epoch(curves.of(name, layer=layer, task=curves.tasks(kind)))
            for name in ("tagger", "shuffled")
        )
        name = (
            f"the score of {curves.layers[layer]} against {kind} less that against shuffled labels"
        )
        parts.append(Part(name, real - shuffled, side))
    return parts


def _probes_are_flat(curves: Curves) -> list[Part]:
    flat = [
        part
        for layer, name in enumerate(curves.layers)
        for part in within_margin(
            f"the change in probe accuracy on {name} after the first epoch",
            change(pick(curves.probes, ["epoch"], layer=layer)),
            FLAT,
            unit="accuracy",
        )
    ]
    moved, untrained = (change(curves.of(c, layer=curves.last)) for c in ("tagger", "untrained"))
    name, side = "the change in the last layer's score after the first epoch", curves.direction
    return [*flat, Part(name, moved, side, side * FLAT, {UNTRAINED: untrained})]


def _syntax_peaks(curves: Curves) -> list[Part]:
    syntax, topic = ({"layer": curves.last, "task": curves.tasks(k)} for k in ("syntax", "topic"))
    peaks = _turning_points(after_first_epoch(curves.of("tagger", **syntax)), 1)
    rise, decline = _legs(curves, peaks, "tagger", **syntax)
    before, after = (
        {UNTRAINED: leg} for leg in _legs(curves, peaks, "untrained", layer=curves.last)
    )
    name = "the change in the last layer's score against"
    return [
        Part(f"{name} syntax up to its peak", rise, controls=before),
        Part(f"{name} syntax after its peak", decline, BELOW, controls=after),
        Part(
            f"{name} topic after that peak",
            _legs(curves, peaks, "tagger", **topic)[1],
            controls=after,
        ),
    ]


EVERY_KIND = "It needs a task of each kind."
SEVERAL_EPOCHS = "It needs three epochs or more."
CLAIMS: list[Claim[Curves]] = [
    Claim(
        "S1",
        "The second LSTM layer converges before the first",
        _last_converges_first,
        "It needs two layers, one of which converges before training ends.",
    ),
    Claim("S2", "A model of another seed bounds the tagger scores from above", _other_seed_bounds),
    Claim("S3", "Layers of one model are similar, but clearly below 1", _layers_are_similar),
    Claim(
        "S4",
        "The embedding's score against the taggers declines during training",
        _embedding_declines,
        SEVERAL_EPOCHS,
    ),
    Claim(
        "S5",
        "The first LSTM layer's score against the taggers dips, then rises",
        _dips_then_rises,
        SEVERAL_EPOCHS,
    ),
    Claim(
        "S6",
        "In the second LSTM layer, POS scores above semantic tags, and those above topic",
        _ordered_by_kind,
        EVERY_KIND,
    ),
    Claim(
        "S7",
        "The second LSTM layer settles on POS, then semantic tags, then topic",
        _settle_in_order,
        "It needs a task of each kind, and curves that stabilise before training ends.",
    ),
    Claim(
        "S8",
        "The topic tagger scores below its shuffled twin",
        lambda curves: _real_less_shuffled(curves, "topic", BELOW),
        "It needs a topic task.",
    ),
    Claim(
        "S9", "Probe accuracy is nearly flat while SVCCA moves", _probes_are_flat, SEVERAL_EPOCHS
    ),
    Claim(
        "S10",
        "The score against POS peaks and then declines, while that against topic keeps rising",
        _syntax_peaks,
        "It needs a syntax task, a topic task and three epochs or more.",
    ),
    Claim(
        "S11",
        "The POS and semantic taggers score above their shuffled twins",
        lambda curves: [p for kind in KINDS[:2] for p in _real_less_shuffled(curves, kind, ABOVE)],
        "It needs a syntax task and a semantics task.",
    ),
]
