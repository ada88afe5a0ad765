"""The structure study's part of the report: which figures and tables, and how to read each."""

from typing import Any

import pandas as pd

from domainlens.analysis.judging.tidy import read_table
from domainlens.analysis.measuring.measures import MEASURES
from domainlens.files import read_json
from domainlens.reporting.blocks import (
    BACKGROUND,
    MORE,
    Block,
    Section,
    explorer_block,
    grouped,
    table_block,
)
from domainlens.reporting.drawing import drawn, where
from domainlens.reporting.page import publish_section
from domainlens.stages.stage import Stage
from domainlens.studies.structure.grid import REPORTS, layer_names
from domainlens.studies.structure.report import figures
from domainlens.studies.structure.report.findings import findings, trust
from domainlens.studies.structure.settings import StructureStudy

BASELINE = (
    " Dashed: the language model against an untrained tagger, which is what reading the same words "
    "gives. A spike that it shares marks a checkpoint whose variance lies in very few directions. "
    "Bands are 95% intervals over articles alone. A verdict needs the last two panels to agree."
)
BY_LAYER = {
    "final": (
        "Each epoch against the final model",
        "The final model is the best checkpoint, so every curve must end at 1. "
        "The layer that gets there first converges first (S1).",
    ),
    "other_seed": (
        "Each epoch against a finished model of another seed",
        "The most that a model trained apart can be expected to share (S2).",
    ),
    "layers": ("Layer against layer", "Two layers of the same checkpoint (S3)."),
}
AGAINST = {
    "tagger": "the tag predictors",
    "shuffled": "predictors of random labels",
    "final": "the final language model",
    "other_seed": "a second language model",
    "untrained": "floor: an untrained predictor",
}
CORPORA = {"wikipedia_sample": "a sample of Wikipedia", "synthetic": "made-up text"}
BY_TASK = (
    "S4 says that these decline.",
    "S5 says that these dip, then rise.",
    "Rings mark the peaks. S6 and S7 order the tasks by height and by when they settle, "
    "and S10 says that POS declines after its peak.",
)


def _read(name: str) -> pd.DataFrame:
    return read_table(REPORTS / f"{name}.csv")


def _in_every_seed(table: pd.DataFrame) -> pd.DataFrame:
    """Seeds stop at different epochs, and a mean over fewer of them would jump."""
    return table[table["epoch"] <= table.groupby("seed")["epoch"].max().min()]


def _explorer(scores: pd.DataFrame, labels: dict[str, str], names: list[str]) -> Block:
    rows = scores[scores["comparison"] != "layers"].sort_values(["epoch", "layer"], kind="stable")
    tasks = rows["task"].map(labels).fillna("")
    rows = rows.assign(
        Against=rows["comparison"].map(AGAINST),
        Measure=rows["measure"].map(lambda name: MEASURES[name].label),
        Layer=rows["layer"].map(names.__getitem__),
        Epoch=rows["epoch"].map("{:g}".format),
        Model=tasks.where(tasks != "", rows["comparison"].map(AGAINST)),
    )
    # The floor belongs in every view.
    floor = where(rows, comparison="untrained")
    views = rows[rows["comparison"] != "untrained"].sort_values(
        "task", key=lambda t: t == "", kind="stable"
    )
    rows = pd.concat([views, *(floor.assign(Against=name) for name in views["Against"].unique())])
    caption = "Means over seeds. The bars are 95% intervals over articles alone."
    return explorer_block("Every score", caption, rows, ["Epoch", "Layer"], "Model")


def structure_section(study: StructureStudy, parameters: dict[str, Any]) -> Section:
    names = layer_names(study)
    labels = {key: task.label for key, task in study.tasks.items()}
    svcca, tests = _in_every_seed(_read("scores")), _read("test_losses")
    real, shuffled = (
        tests[tests["model"] == f"{kind}_" + tests["task"]].groupby("task").mean(numeric_only=True)
        for kind in ("tagger", "shuffled")
    )
    tasks = _read("details/tasks").set_index("task")
    tasks = tasks.assign(accuracy=real["accuracy"], most_frequent_tag=real["most_frequent"])
    tasks = tasks.assign(shuffled_twin=shuffled["accuracy"], tags_are=tasks["origin"])
    background = [
        table_block(
            "Tasks",
            "Tokens per split, the share of training tokens outside the vocabulary, and each "
            "predictor's test accuracy on the tag of the next token. A predictor no better than "
            "the most frequent tag has learned nothing, and its curves say nothing.",
            tasks.drop(columns="origin").rename(index=labels).reset_index(),
        ),
        drawn(
            REPORTS / "figures/losses",
            figures.losses(_read("losses")),
            "The language model's loss",
            "Dotted lines, if any, mark where the learning rate was cut.",
        ),
    ]
    blocks = []
    for comparison, (title, caption) in BY_LAYER.items():
        figure = figures.by_layer(svcca, comparison, names)
        blocks.append(drawn(REPORTS / "figures" / comparison, figure, title, caption + BASELINE))
    for layer, caption in dict(zip((0, 1, len(names) - 1), BY_TASK, strict=True)).items():
        blocks.append(
            drawn(
                REPORTS / f"figures/taggers_layer_{layer}",
                figures.by_task(svcca, layer, labels, names),
                f"Against each tag predictor: {names[layer]}",
                f"{caption} Dotted: the twin trained on random labels (S8, S11).{BASELINE}",
            )
        )
    picture = blocks.pop()
    blocks.append(
        drawn(
            REPORTS / "figures/probes",
            figures.probes(
                _in_every_seed(_read("details/probes")), real["most_frequent"], labels, names
            ),
            "Probes",
            "A classifier trained anew on each checkpoint's layers to predict the next tag. "
            "Epoch 0 is the untrained model. S9 says that the curves are flat from epoch 1 on.",
        )
    )
    settled = _read("details/settling")
    settled["task"] = settled["task"].map(labels).fillna("")
    for column in ("layer", "layer_b"):
        settled[column] = settled[column].map(names.__getitem__)
    for column in ("peak", "stabilised", "converged"):
        settled[column] = settled[column].map("{:g}".format).replace("nan", "not reached")
    blocks.append(
        table_block(
            "When each curve settles",
            "Epochs, on the held-out curves. Stabilised: it stays within a band of 5% of its range "
            "from then on. Converged: it stays within that band of its peak.",
            settled,
            folded=True,
        )
    )
    text, lm = _read("details/text").iloc[0], where(tests, model="lm").mean(numeric_only=True)
    summary = (
        f"After Saphra and Lopez (2018). A {study.model.layers}-layer {study.model.architecture} "
        f"language model, {study.model.width} wide, trains on {text['train']:,} "
        f"tokens of {text['vocabulary']:,} types from {text['articles']:,} articles of "
        f"{CORPORA.get(study.text.format, study.path)}. Its test "
        f"loss is {lm['test_loss']:.2f}, against {lm['unigram_loss']:.2f} for token frequencies "
        f"and {lm['count_loss']:.2f} for bigram counts. "
        "After each epoch it is compared with small models that predict the next word's tag, on "
        f"{text['shared']:,} held-out tokens."
    )
    content = [
        picture,
        _explorer(svcca, labels, names),
        *grouped(MORE, blocks, folded=True),
        *grouped(BACKGROUND, background, folded=True),
    ]
    found = list(findings(_read("scores"), labels, len(names) - 1))
    doubts = trust(_read("losses"))
    if not all(task.files or task.tags == "document" for task in study.tasks.values()):
        doubts.append("Tags that come from no file of yours are model-labelled; see Tasks.")
    claims = read_json(REPORTS / "claims.json")
    return Section("Structure study", summary, claims, content, found, doubts, parameters)


def structure(stage: Stage) -> None:
    publish_section(REPORTS, structure_section(stage.settings, stage.declared["structure"]))
