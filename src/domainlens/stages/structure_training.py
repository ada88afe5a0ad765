"""Training the language models and the tag predictors."""

import zlib

import numpy as np
import torch
from accelerate import Accelerator

from domainlens.corpora.tagged.stream import Stream
from domainlens.files import read_json
from domainlens.stages.fit import fit
from domainlens.stages.stage import Stage
from domainlens.studies.structure.grid import TAGS, TEXT, VOCABULARY, Model
from domainlens.training.engine.processes import start_accelerator, worker_of
from domainlens.training.lstm.model import Lstm
from domainlens.training.lstm.task import NextPrediction


def train_lm(stage: Stage, seed: str, kind: str) -> None:
    _train(stage, start_accelerator(), Model(seed, kind))


def train_tagger(stage: Stage, seed: str, task: str) -> None:
    accelerator = start_accelerator()
    for kind in ("tagger", "shuffled"):
        _train(stage, accelerator, Model(seed, kind, task))


def _train(stage: Stage, accelerator: Accelerator, model: Model) -> None:
    study, vocabulary = stage.params.structure, len(read_json(VOCABULARY))
    folder = TAGS / model.task if model.task else TEXT
    train, validation = (Stream.load(folder / f"{s}.safetensors") for s in ("train", "validation"))
    classes = len(read_json(folder / "classes.json")) if model.task else vocabulary
    seeds = study.seeds[model.seed]
    init, order = (zlib.crc32(f"{n} {model.name}".encode()) for n in (seeds.init, seeds.order))
    if model.kind == "shuffled":
        counts, draw = train.counts(classes), np.random.default_rng(order)
        train, validation = (s.shuffled(counts / counts.sum(), draw) for s in (train, validation))
    torch.manual_seed(init)
    layers, settings = (1, study.taggers) if model.task else (2, study.language_model)
    lstm = Lstm(vocabulary, classes, study.model.width, layers, study.model.dropout)
    worker = worker_of(accelerator)
    task = NextPrediction(lstm, train, validation, settings, order, worker, model.kind == "lm")
    fit(stage, accelerator, task, model.folder, {"model": model.name, "seed": model.seed})
