"""Reading one cell's checkpoints on each domain's test text."""

from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from domainlens.analysis.measuring.activations import store
from domainlens.analysis.measuring.measures import Directions
from domainlens.analysis.measuring.rows import save_rows
from domainlens.analysis.measuring.scoring import Rows, score_pairs
from domainlens.corpora.encoded.tokens import Tokens
from domainlens.corpora.tokenizer import load_tokenizer
from domainlens.files import read_json
from domainlens.models.architectures.operations.allocator import keep_freed_memory
from domainlens.models.checkpoints.checkpoint import open_checkpoint
from domainlens.models.checkpoints.passages import Passages
from domainlens.stages.stage import Stage
from domainlens.studies.domains.grid import TEST, TOKENIZER, WORDS, Cell, Model
from domainlens.studies.domains.measuring.inspection import Tables, inspect_domain
from domainlens.studies.domains.measuring.pairs import domain_pairs
from domainlens.studies.domains.measuring.subsets import word_subsets
from domainlens.studies.domains.settings import DomainStudy

keep_freed_memory()


def _test(domain: str) -> tuple[Tokens, list[str]]:
    return Tokens.load(TEST / domain / "test.safetensors"), read_json(TEST / domain / "words.json")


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
    keep = study.scores.keep
    keep = keep[cell.capacity] if isinstance(keep, dict) else keep
    table = []
    for domain in study.corpus.domains:
        text = _text(study, domain)
        subsets = word_subsets(text.index["word"], **read_json(WORDS / f"{domain}.json"))
        # D6 sets general words beside all words, so both must be held out by word type.
        subsets["all_by_word"] = np.ones(len(text.index), bool)

        def read(checkpoint: Path, text: Passages = text) -> Any:
            return text.read(open_checkpoint(checkpoint))

        pairs, width = (
            list(domain_pairs(study, cell, domain)),
            study.capacities[cell.capacity].width,
        )
        table += score_pairs(
            pairs, read, Rows(text.index, subsets), Directions(keep), width, domain
        )
    save_rows(table, cell.scores / "scores.parquet")


def behaviour(stage: Stage, *keys: str) -> None:
    study, cell = stage.settings, Cell(*keys)
    tokenizer, _ = load_tokenizer(TOKENIZER)
    tables: Tables = defaultdict(list)
    for domain in tqdm(study.corpus.domains, desc="Behaviour"):
        classes = read_json(WORDS / f"{domain}.json")["classes"]
        found = inspect_domain(study, cell, domain, *_test(domain), classes, tokenizer)
        for name in ("test_losses", "overlaps", "separation", "pca", "examples"):
            tables[name] += [{"domain": domain, **asdict(cell), **row} for row in found[name]]
    for name, rows in tables.items():
        save_rows(rows, cell.behaviour / f"{name}.parquet")
