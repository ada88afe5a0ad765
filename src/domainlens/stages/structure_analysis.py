"""Reading one seed's language model and tag predictors on held-out text."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from domainlens.activations.lstm import read_lstm, row_index
from domainlens.corpora.tagged.stream import Stream
from domainlens.files import read_json
from domainlens.stages.stage import Stage
from domainlens.studies.rows import block_mean
from domainlens.studies.scoring import Rows, save_rows, score_pairs
from domainlens.studies.structure.grid import DATA, SHARED, TAGS, TEXT, Model, models
from domainlens.studies.structure.pairs import epochs, structure_pairs
from domainlens.studies.structure.probes import labelled_states, probe_hits, sample
from domainlens.training.engine.loop import Worker, checkpoint_name
from domainlens.training.engine.operations import best_device, keep_freed_memory
from domainlens.training.lstm.model import Lstm
from domainlens.training.lstm.task import READING_COLUMNS, evaluate, unigram_losses

keep_freed_memory()


def _train_and_test(task: str | None) -> Iterator[Stream]:
    folder = TAGS / task if task else TEXT
    return (Stream.load(folder / f"{split}.safetensors") for split in ("train", "test"))


def structure_scores(stage: Stage, seed: str) -> None:
    study, text = stage.params.structure, Stream.load(SHARED).columns(READING_COLUMNS)

    def read(checkpoint: Path) -> Any:
        return read_lstm(Lstm.load(checkpoint), text)

    pairs = [pair for epoch in epochs(study) for pair in structure_pairs(study, seed, epoch)]
    rows = Rows(row_index(text))
    table = score_pairs(pairs, read, rows, study.scores.keep, study.model.width, "Scores")
    save_rows(table, DATA / "scores" / seed / "scores.parquet")
    tests = [_test(model) for model in tqdm(models(study, seed), desc="Test losses")]
    save_rows(tests, DATA / "scores" / seed / "test_losses.parquet")


def _test(model: Model) -> dict[str, Any]:
    """The best checkpoint on the true labels, beside what the training frequencies score."""
    lstm = Lstm.load(model.folder / "best").to(best_device()).eval()
    train, test = _train_and_test(model.task)
    columns = test.columns(READING_COLUMNS)
    with torch.no_grad():
        found = evaluate(lstm, columns, Worker(best_device()))
    labels = columns.labels[columns.labels >= 0]
    unigram = unigram_losses(train, lstm.head.out_features)
    return {
        "model": model.name,
        "task": model.task or "",
        "seed": model.seed,
        "unigram_loss": unigram[labels].mean(),
        "accuracy": found["accuracy"].mean(),
        "most_frequent": (labels == unigram.argmin()).mean(),
        **block_mean(found["loss"], found["document"]),
    }


def probes(stage: Stage, seed: str, task: str) -> None:
    study, table = stage.params.structure, []
    sizes = (study.probes.train_tokens, study.probes.test_tokens)
    train, test = map(sample, _train_and_test(task), sizes)
    classes = len(read_json(TAGS / task / "classes.json"))
    for epoch in tqdm(epochs(study), desc=f"Probes for {task}"):
        lstm = Lstm.load(Model(seed, "lm").folder / checkpoint_name(epoch))
        seen, unseen = labelled_states(lstm, train), labelled_states(lstm, test)
        for layer, hits in enumerate(probe_hits(seen, unseen, classes, study.probes.epochs)):
            labels = {"task": task, "seed": seed, "epoch": float(epoch), "layer": layer}
            table.append(labels | block_mean(hits, test.documents[test.labels >= 0]))
    save_rows(table, DATA / "probes" / seed / f"{task}.parquet")
