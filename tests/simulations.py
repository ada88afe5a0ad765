"""Made-up results with the noise of seeds, domains and documents, and effects of known size."""

from itertools import product

import numpy as np
import pandas as pd

from domainlens.analysis.judging.verdicts import judge_all
from domainlens.analysis.measuring.replicates import BLOCK_COLUMNS
from domainlens.studies.domains.judging import claims as domain_claims
from domainlens.studies.domains.judging import evidence as domain_evidence
from domainlens.studies.structure.judging import claims as structure_claims
from domainlens.studies.structure.judging import evidence as structure_evidence

NOISE = 0.004
CAPACITIES, SIZES, DOMAINS, SEEDS = ["c0", "c1", "c2"], ["d0", "d1"], list("abc"), list("stu")
KINDS = {"pos": "syntax", "sem": "semantics", "doc": "topic"}
LAYERS, EPOCHS = ["embedding", "LSTM 1", "LSTM 2"], np.arange(9.0)


def grid(**axes):
    return pd.DataFrame(product(*axes.values()), columns=list(axes))


def noisy(draw, table, mean):
    """A seed's noise is shared by its domains; that of a domain and its documents by the seeds."""

    def shared_by(*units, columns=1):
        keys = [name for name in table if name not in units]
        groups = table.groupby(keys).ngroup().to_numpy()
        return NOISE * draw.standard_normal((groups.max() + 1, columns))[groups]

    centre = np.asarray(mean, float).reshape(-1, 1) + shared_by("domain", "domain_b")
    if "domain" in table:
        centre = centre + shared_by("seed") + shared_by() / 2
    blocks = centre + shared_by("seed", columns=10) + shared_by(columns=10) / 2
    columns = dict(zip(BLOCK_COLUMNS, blocks.T, strict=True))
    return table.assign(score=blocks.mean(1), measure="svcca", **columns)


def domain_tables(draw, effects, seeds=SEEDS, untrained_too=False, middle_layer=0.0):
    """`effects` gives the distance of each claim's parts from their bounds."""

    def size(claim):
        return effects.get(claim, 0)

    def capacity(t):
        return (t.capacity.map(CAPACITIES.index) - 1) / 2

    cells = {"domain": DOMAINS, "seed": seeds, "capacity": CAPACITIES, "data": SIZES}
    layers, subsets = [0, 1, 2], ["all", "all_by_word", "general", "specific", "matched"]
    rows = [
        grid(**cells, comparison=[name], epoch=[epoch], layer=layers, subset=chosen)
        for name, epoch, chosen in (
            ("control", "best", subsets),
            ("control", "0", ["all"]),
            ("untrained", "0", ["all", "specific"]),
            ("other_seed", "best", ["all"]),
        )
    ]
    others = grid(
        **cells,
        comparison=["other_domain"],
        epoch=["best"],
        layer=layers,
        subset=["all", "specific"],
        domain_b=DOMAINS,
    ).query("domain != domain_b")
    t = pd.concat([*rows, others], ignore_index=True).fillna({"domain_b": ""})
    by_capacity = np.select([t.layer == 0, t.layer == 2], [size("D4"), -size("D5")], 0)
    by_capacity = np.where((t.subset == "specific") & (t.layer == 2), size("D7"), by_capacity)
    by_capacity = np.where(t.subset == "matched", 0, by_capacity)
    by_depth = np.where(t.comparison == "other_seed", size("D2") / 2, size("D1"))
    planted = capacity(t) * by_capacity - by_depth * t.layer + middle_layer * (t.layer == 1)
    planted -= size("D3") * t.data.map(SIZES.index) + size("D12") * (t.comparison == "other_domain")
    # Some controls are better than others on every text.
    quality = dict(zip(DOMAINS, 0.02 * draw.standard_normal(3), strict=True))
    controls = t.domain_b.where(t.comparison == "other_domain", t.domain).map(quality)
    scores = noisy(
        draw, t, 0.6 + controls + planted * ((t.comparison != "untrained") | untrained_too)
    )
    scores.loc[(t.comparison == "control") & (t.epoch == "0"), ["score", *BLOCK_COLUMNS]] = 1.0

    t = grid(
        **cells,
        quantity=["neighbours", "predictions"],
        comparison=["control", "untrained"],
        subset=["general", "specific"],
    )
    predictions = np.where(t.subset == "general", -size("D9"), size("D9"))
    slope = np.where(t.quantity == "neighbours", size("D8"), predictions)
    overlaps = noisy(draw, t, 0.3 + slope * capacity(t) * (t.comparison == "control"))
    t = grid(**cells, model=["mixed", "control"], layer=[0, 2])
    separation = noisy(draw, t, 0.7 + size("D10") * (t.model == "mixed"))
    t = grid(**cells, model=["mixed"])
    losses = noisy(draw, t, 5 - size("D11") * (t.data.map(SIZES.index) + (t.capacity != "c0")))
    return {"scores": scores, "overlaps": overlaps, "separation": separation, "test_losses": losses}


def judge_domains(tables, losses=None):
    evidence = domain_evidence.gather_evidence(tables, losses, CAPACITIES, SIZES)
    return {claim["id"]: claim for claim in judge_all(domain_claims.CLAIMS, evidence)}


def structure_scores(draw, curve, seeds=SEEDS):
    """`curve` gives the true score of each row, above a level of 0.5."""
    axes = {"seed": seeds, "epoch": EPOCHS}
    same = grid(**axes, layer=[0, 1, 2], task=[""], comparison=["final", "other_seed", "untrained"])
    tagged = grid(**axes, layer=[0, 1, 2], task=list(KINDS), comparison=["tagger", "shuffled"])
    layers = grid(**axes, layer=[0, 1], layer_b=[1, 2], task=[""], comparison=["layers"])
    rows = [t.assign(layer_b=t.layer) for t in (same, tagged)] + [layers.query("layer < layer_b")]
    t = pd.concat(rows, ignore_index=True)
    return noisy(draw, t, 0.5 + curve(t))


def structure_losses(seeds=SEEDS):
    models = [
        "lm",
        "other_seed",
        *(f"{kind}_{task}" for kind in ("tagger", "shuffled") for task in KINDS),
    ]
    t = grid(model=models, seed=seeds, learning_rate=[20, 5, 1.25])
    loss = np.where(t.model.str.startswith("shuffled"), 6.0, 4.0)
    return t.assign(best=t.learning_rate == 1.25, val_loss=loss, count_loss=4.2, unigram_loss=6.0)


def judge_structure(draw, scores, only=None, losses=None):
    seeds = list(scores["seed"].unique())
    probes = noisy(draw, grid(seed=seeds, epoch=EPOCHS, layer=[0, 1, 2], task=list(KINDS)), 0.4)
    losses = structure_losses(seeds) if losses is None else losses
    evidence = structure_evidence.gather_evidence(scores, probes, losses, KINDS, LAYERS)
    claims = [claim for claim in structure_claims.CLAIMS if only in (None, claim.id)]
    return {claim["id"]: claim for claim in judge_all(claims, evidence)}


def _tagger(t):
    return t.comparison == "tagger"


def _tent(t):
    """From 0 at the start to 1 at the middle epoch, and back."""
    return 1 - abs(t.epoch - 4) / 4


# For each structure claim about scores, curves whose every part is 1 beyond its bound.
UNIT_EFFECTS = {
    "S2": lambda t: 1.0 * (t.comparison == "other_seed"),
    "S4": lambda t: _tagger(t) * -t.epoch / 7,
    "S5": lambda t: _tagger(t) * -_tent(t),
    "S6": lambda t: _tagger(t) * -t.task.map({"sem": 1, "doc": 2}).fillna(0),
    "S8": lambda t: -1.0 * _tagger(t),
    "S10": lambda t: _tagger(t) * np.where(t.task == "doc", t.epoch / 4, _tent(t)),
    "S11": lambda t: 1.0 * _tagger(t),
}
