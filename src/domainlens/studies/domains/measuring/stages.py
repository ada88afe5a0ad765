"""Reading one cell's checkpoints on each domain's test text."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from domainlens.analysis.measuring.activations import store
from domainlens.analysis.measuring.behaviour import held_out_loss
from domainlens.analysis.measuring.measures import Directions
from domainlens.analysis.measuring.rows import save_rows
from domainlens.analysis.measuring.scoring import Rows, score_pairs
from domainlens.analysis.measuring.stitching import stitch
from domainlens.corpora.encoded.tokens import Tokens
from domainlens.corpora.tokenizer import load_tokenizer
from domainlens.files import read_json
from domainlens.models.architectures.examples import Examples
from domainlens.models.architectures.families import is_causal
from domainlens.models.architectures.operations.allocator import keep_freed_memory
from domainlens.models.checkpoints.checkpoint import open_checkpoint
from domainlens.models.checkpoints.passages import Passages
from domainlens.stages.stage import Stage
from domainlens.studies.domains.grid import (
    BEHAVIOUR_TABLES,
    TEST,
    TOKENIZER,
    WORDS,
    Cell,
    Model,
    models,
    training_text,
)
from domainlens.studies.domains.measuring.inspection import Tables, word_tables
from domainlens.studies.domains.measuring.pairs import scored_pairs, stitched_pairs
from domainlens.studies.domains.measuring.seen import SeenWords
from domainlens.studies.domains.measuring.subsets import word_subsets
from domainlens.studies.domains.settings import DomainStudy
from domainlens.training.counts import PassageCounts

keep_freed_memory()


def _test(domain: str) -> tuple[Tokens, list[str]]:
    return Tokens.load(TEST / domain / "test.safetensors"), read_json(TEST / domain / "words.json")


def _classes(domain: str) -> dict[str, str]:
    classes: dict[str, str] = read_json(WORDS / f"{domain}.json")["classes"]
    return classes


def _text(study: DomainStudy, domain: str) -> Passages:
    tokenizer, _ = load_tokenizer(TOKENIZER)
    return Passages.of(*_test(domain), tokenizer, study.model.max_length, study.reading)


def activations(stage: Stage, *keys: str) -> None:
    study, cell = stage.settings, Cell(*keys)
    layers = sorted({layer % (study.model.layers + 1) for layer in study.activations.layers})
    for domain in tqdm(study.corpus.domains, desc="Activations"):
        text = _text(study, domain)
        for model in (Model(cell, "mixed"), Model(cell, "control", domain)):
            batches = text.read(open_checkpoint(model.folder / "best"))
            folder = cell.activations / domain / model.kind
            store(folder, text.index, batches, layers, study.activations.dtype)


def scores(stage: Stage, *keys: str) -> None:
    study, cell = stage.settings, Cell(*keys)
    keep, seen = study.scores.keep, SeenWords(study)
    directions = Directions(
        keep[cell.capacity] if isinstance(keep, dict) else keep, study.scores.directions
    )
    table = []
    for domain in study.corpus.domains:
        text = _text(study, domain)
        frequencies = seen.by(Model(cell, "control", domain))
        subsets = word_subsets(text.index["word"], _classes(domain), frequencies)
        # D6 sets general words beside all words, so both must be held out by word type.
        subsets["all_by_word"] = np.ones(len(text.index), bool)

        def read(checkpoint: Path, text: Passages = text) -> Any:
            return text.read(open_checkpoint(checkpoint))

        pairs = list(scored_pairs(study, cell, domain))
        width = study.capacities[cell.capacity].width
        table += score_pairs(pairs, read, Rows(text.index, subsets), directions, width, domain)
    save_rows(table, cell.scores / "scores.parquet")


def behaviour(stage: Stage, *keys: str) -> None:
    study, cell = stage.settings, Cell(*keys)
    causal, seen = is_causal(study.model.architecture), SeenWords(study)
    examples = {
        domain: Examples.for_loss(
            _test(domain)[0], study.model.max_length, study.training.mask_share, causal
        )
        for domain in study.corpus.domains
    }
    tables: Tables = {name: [] for name in BEHAVIOUR_TABLES}
    for model in tqdm(models(study, cell), desc="Test losses"):
        network = open_checkpoint(model.folder / "best")
        counts = PassageCounts(training_text(study, model), len(network.word_embeddings))
        for domain, text in examples.items():
            labels = {"domain": domain, **asdict(cell), "model": model.name}
            tables["test_losses"].append(labels | held_out_loss(network, text, counts))
    for domain, text in tqdm(examples.items(), desc="Words and stitching"):
        found = word_tables(study, cell, domain, *_test(domain), _classes(domain), seen)
        for name, rows in found.items():
            tables[name] += [{"domain": domain, **asdict(cell), **row} for row in rows]
        with suppress(NotImplementedError):  # the page says that this family has no such table
            for pair in stitched_pairs(study, cell, domain):
                stitched = stitch(
                    open_checkpoint(pair.a.folder), open_checkpoint(pair.b.folder), text
                )
                tables["stitching"] += [pair.labels(cell, domain) | row for row in stitched]
    for name, rows in tables.items():
        save_rows(rows, cell.behaviour / f"{name}.parquet")


def measure_replicate(stage: Stage, *keys: str) -> None:
    for step in (activations, scores, behaviour):
        step(stage, *keys)
