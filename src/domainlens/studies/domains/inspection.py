"""One cell's tables of behaviour, with examples, for one domain's test text."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from tokenizers import Tokenizer

from domainlens.activations.store import layer_file, read_index, stored_layers
from domainlens.config import DomainStudy
from domainlens.corpora.tokens import Integers, Tokens
from domainlens.studies.domains import behaviour, geometry
from domainlens.studies.domains.grid import Cell, Model, models, untrained_pair
from domainlens.studies.rows import block_mean
from domainlens.training.bert.examples import Examples
from domainlens.training.bert.model import Bert
from domainlens.training.engine.operations import best_device

EXAMPLES_PER_CLASS = 3
CONTEXT_PIECES = 12
CLASSES = ("general", "specific")

Tables = dict[str, list[dict[str, Any]]]


def inspect_domain(
    study: DomainStudy,
    cell: Cell,
    domain: str,
    tokens: Tokens,
    words: list[str],
    classes: dict[str, str],
    tokenizer: Tokenizer,
) -> Tables:
    tables: Tables = defaultdict(list)

    def load(folder: Any) -> Bert:
        return Bert.load(folder).to(best_device()).eval().requires_grad_(False)

    masked = Examples.held_out(tokens, study.model.max_length, study.training.mask_share)
    for model in models(study, cell):
        loss = behaviour.held_out_loss(load(model.folder / "best"), masked, tokens.mask)
        tables["test_losses"].append({"model": model.name, **loss})

    pairs = {
        "control": [
            m.folder / "best" for m in (Model(cell, "mixed"), Model(cell, "control", domain))
        ],
        "untrained": list(untrained_pair(study, cell)),
    }
    # Words follow a space, which some tokenizers fold into the piece.
    encoded = {word: tokenizer.encode(f" {word}", add_special_tokens=False).ids for word in classes}
    ordinary = set(tokens.ordinary.tolist())
    for comparison, folders in pairs.items():
        both = [load(folder) for folder in folders]
        for subset in CLASSES:
            ids = {
                word: pieces[0]
                for word, pieces in encoded.items()
                if classes[word] == subset and len(pieces) == 1 and pieces[0] in ordinary
            }
            labels = {"comparison": comparison, "subset": subset}
            asked = np.array(list(ids.values()), np.int64)
            lists = [behaviour.neighbours(model, asked, tokens.ordinary) for model in both]
            _add(tables, labels | {"quantity": "neighbours"}, asked, lists, ids, tokenizer, None)
            cloze = behaviour.cloze(tokens, words, ids, study.model.max_length)
            lists = [behaviour.predictions(model, cloze, tokens.ordinary) for model in both]
            asked = cloze.labels[cloze.labels >= 0]
            _add(tables, labels | {"quantity": "predictions"}, asked, lists, ids, tokenizer, cloze)

    _add_geometry(tables, cell, domain, classes)
    return tables


def _add(
    tables: Tables,
    labels: dict[str, str],
    asked: Integers,
    lists: list[Integers],
    ids: dict[str, int],
    tokenizer: Tokenizer,
    cloze: Examples | None,
) -> None:
    per_word = pd.Series(behaviour.overlap(*lists)).groupby(asked).mean()
    mean = block_mean(per_word, per_word.index)
    tables["overlaps"].append(labels | {"words": len(per_word)} | mean)
    if labels["comparison"] != "control":
        return
    # Examples are evenly spaced by frequency, whatever the models answer.
    eligible = [word for word, number in ids.items() if number in per_word.index]
    for word in eligible[:: max(1, len(eligible) // EXAMPLES_PER_CLASS)][:EXAMPLES_PER_CLASS]:
        place = int(np.argmax(asked == ids[word]))
        mixed, control = (
            ", ".join(str(tokenizer.id_to_token(n)) for n in top[place]) for top in lists
        )
        example = {"word": word, "context": "", "mixed": mixed, "control": control}
        if cloze:
            sequence = slice(cloze.starts[place], cloze.starts[place] + cloze.lengths[place])
            at = int(np.argmax(cloze.labels[sequence]))
            shown = cloze.ids[sequence][max(0, at - CONTEXT_PIECES) : at + CONTEXT_PIECES]
            example["context"] = tokenizer.decode(shown.tolist(), skip_special_tokens=False)
        tables["examples"].append(labels | example)


def _add_geometry(tables: Tables, cell: Cell, domain: str, classes: dict[str, str]) -> None:
    folders = {kind: cell.activations / domain / kind for kind in ("mixed", "control")}
    rows = geometry.one_row_per_word(read_index(folders["mixed"])["word"], classes)
    layers = stored_layers(folders["mixed"])
    for layer in sorted({layers[0], layers[-1]}):
        sides = {
            kind: np.load(layer_file(folder, layer), mmap_mode="r")[rows.index].astype(float)
            for kind, folder in folders.items()
        }
        tables["pca"] += [{"layer": layer, **point} for point in geometry.joint_pca(sides, rows)]
        for kind, states in sides.items():
            area = geometry.separation(states, (rows.subset == "specific").to_numpy(), rows.word)
            tables["separation"].append({"model": kind, "layer": layer, **area})
