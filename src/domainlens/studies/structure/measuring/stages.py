"""Reading one seed's language model and tag predictors on held-out text."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from domainlens.analysis.measuring.measures import Directions
from domainlens.analysis.measuring.replicates import block_mean
from domainlens.analysis.measuring.rows import save_rows
from domainlens.analysis.measuring.scoring import Rows, score_pairs
from domainlens.corpora.encoded.stream import Stream
from domainlens.files import read_json
from domainlens.models.architectures.operations.allocator import keep_freed_memory
from domainlens.models.architectures.operations.devices import best_device
from domainlens.models.architectures.saving import checkpoint_name
from domainlens.models.checkpoints.checkpoint import open_checkpoint
from domainlens.models.checkpoints.streams import Runs
from domainlens.stages.stage import Stage
from domainlens.studies.structure.grid import DATA, SHARED, TAGS, TEXT, Model, context, models
from domainlens.studies.structure.measuring.pairs import epochs, structure_pairs
from domainlens.studies.structure.measuring.probes import labelled_states, probe_hits, sample
from domainlens.studies.structure.settings import StructureStudy
from domainlens.training.loop import Worker
from domainlens.training.streams import READING_COLUMNS, baseline_losses, evaluate

keep_freed_memory()


def _train_and_test(task: str | None) -> Iterator[Stream]:
    folder = TAGS / task if task else TEXT
    return (Stream.load(folder / f"{split}.safetensors") for split in ("train", "test"))


def structure_scores(stage: Stage, seed: str) -> None:
    study = stage.settings
    text = Runs(Stream.load(SHARED).columns(READING_COLUMNS), context(study))

    def read(checkpoint: Path) -> Any:
        return text.read(open_checkpoint(checkpoint))

    best = Model(seed, "lm").record["best_epoch"]
    finished = {model.name: model.finished for model in models(study, seed)} | {"lm": best}
    pairs = [
        p for epoch in epochs(study, best) for p in structure_pairs(study, seed, epoch, finished)
    ]
    rows = Rows(text.index)
    table = score_pairs(
        pairs,
        read,
        rows,
        Directions(study.scores.keep, study.scores.directions),
        study.model.width,
        "Scores",
    )
    save_rows(table, DATA / "scores" / seed / "scores.parquet")
    tests = [_test(study, model) for model in tqdm(models(study, seed), desc="Test losses")]
    save_rows(tests, DATA / "scores" / seed / "test_losses.parquet")


def _test(study: StructureStudy, model: Model) -> dict[str, Any]:
    """The finished model on the true labels, beside what counts of the training text score."""
    train, test = _train_and_test(model.task)
    columns = test.columns(READING_COLUMNS)
    network = Runs(columns, context(study)).reader(
        open_checkpoint(model.folder / checkpoint_name(model.finished))
    )
    with torch.no_grad():
        found = evaluate(network, columns, Worker(best_device()))
    labels = columns.labels[columns.labels >= 0]
    baselines = baseline_losses(train, columns, network.classes)
    return {
        "model": model.name,
        "task": model.task or "",
        "seed": model.seed,
        **{name: losses.mean() for name, losses in baselines.items()},
        "accuracy": found["accuracy"].mean(),
        "most_frequent": (labels == train.counts(network.classes).argmax()).mean(),
        **block_mean(found["loss"], found["document"]),
    }


def probes(stage: Stage, seed: str, task: str) -> None:
    study, table = stage.settings, []
    sizes = (study.probes.train_tokens, study.probes.test_tokens)
    train, test = map(sample, _train_and_test(task), sizes)
    classes = len(read_json(TAGS / task / "classes.json"))
    for epoch in tqdm(
        epochs(study, Model(seed, "lm").record["best_epoch"]), desc=f"Probes for {task}"
    ):
        model = open_checkpoint(Model(seed, "lm").folder / checkpoint_name(epoch))
        seen, unseen = (
            labelled_states(model, Runs(part, context(study))) for part in (train, test)
        )
        for layer, hits in enumerate(probe_hits(seen, unseen, classes, study.probes.epochs)):
            labels = {"task": task, "seed": seed, "epoch": float(epoch), "layer": layer}
            table.append(labels | block_mean(hits, test.documents[test.labels >= 0]))
    save_rows(table, DATA / "probes" / seed / f"{task}.parquet")
