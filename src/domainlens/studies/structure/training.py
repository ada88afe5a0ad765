"""Training the language models and the tag predictors."""

import zlib

import numpy as np
import torch
from accelerate import Accelerator

from domainlens.corpora.encoded.stream import Stream
from domainlens.files import read_json
from domainlens.models.architectures.families import FAST
from domainlens.models.architectures.language_model import stream_language_model
from domainlens.models.architectures.lstm import Lstm
from domainlens.models.architectures.windowed import StreamNetwork
from domainlens.stages.stage import Stage
from domainlens.studies.structure.grid import TAGS, TEXT, VOCABULARY, Model
from domainlens.training.fit import fit
from domainlens.training.processes import start_accelerator, worker_of
from domainlens.training.streams import NextPrediction, Twin


def train_lm(stage: Stage, seed: str, kind: str) -> None:
    stock = stage.settings.model.architecture not in ("lstm", *FAST)
    _train(stage, start_accelerator(unused_weights=stock), Model(seed, kind))


def train_tagger(stage: Stage, seed: str, task: str) -> None:
    accelerator = start_accelerator()
    for kind in ("tagger", "shuffled"):
        _train(stage, accelerator, Model(seed, kind, task))
        accelerator.wait_for_everyone()


def _train(stage: Stage, accelerator: Accelerator, model: Model) -> None:
    study, vocabulary = stage.settings, len(read_json(VOCABULARY))
    folder = TAGS / model.task if model.task else TEXT
    train, validation = (Stream.load(folder / f"{s}.safetensors") for s in ("train", "validation"))
    classes = len(read_json(folder / "classes.json")) if model.task else vocabulary
    seeds = study.seeds[model.seed]
    init, order = (zlib.crc32(f"{n} {model.name}".encode()) for n in (seeds.init, seeds.order))
    if model.kind == "shuffled":
        counts, draw = train.counts(classes), np.random.default_rng(order)
        train, validation = (s.shuffled(counts / counts.sum(), draw) for s in (train, validation))
    network: StreamNetwork
    if model.task:
        torch.manual_seed(init)
        settings = study.taggers
        network = Lstm(vocabulary, classes, study.model.width, 1, study.model.dropout)
    else:
        settings = study.language_model
        network = stream_language_model(study.model, vocabulary, settings.steps, init)
    worker = worker_of(accelerator)
    arguments = (network, train, validation, settings, order, worker, model.kind == "lm")
    task = (
        Twin(*arguments).follow(_rates(model))
        if model.kind == "shuffled"
        else NextPrediction(*arguments)
    )
    fit(stage, accelerator, task, model.folder, {"model": model.name, "seed": model.seed})


def _rates(twin: Model) -> list[float]:
    """Those of the real tagger, up to its best epoch."""
    real = Model(twin.seed, "tagger", twin.task).record
    return [
        row["learning_rate"] for row in real["history"] if 1 <= row["epoch"] <= real["best_epoch"]
    ]
