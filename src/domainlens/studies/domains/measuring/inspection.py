"""One cell's tables about general and specific words, with examples, on one domain's test text."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np
import pandas as pd
from tokenizers import Tokenizer

from domainlens.analysis.measuring import behaviour
from domainlens.analysis.measuring.activations import layer_file, read_index, stored_layers
from domainlens.analysis.measuring.replicates import block_mean
from domainlens.corpora.encoded.tokens import Integers, Tokens
from domainlens.models.architectures.examples import Examples
from domainlens.models.architectures.families import is_causal
from domainlens.models.checkpoints.checkpoint import open_checkpoint
from domainlens.studies.domains.grid import Cell, Model, untrained_pair
from domainlens.studies.domains.measuring import geometry
from domainlens.studies.domains.measuring.seen import SeenWords
from domainlens.studies.domains.settings import DomainStudy

EXAMPLES_PER_CLASS = 3
CONTEXT_PIECES = 12
CLASSES = ("general", "specific")

Tables = dict[str, list[dict[str, Any]]]


def word_tables(
    study: DomainStudy,
    cell: Cell,
    domain: str,
    tokens: Tokens,
    words: list[str],
    classes: dict[str, str],
    seen: SeenWords,
) -> Tables:
    tables: Tables = defaultdict(list)
    causal, length = is_causal(study.model.architecture), study.model.max_length
    compared, tokenizer = (Model(cell, "mixed"), Model(cell, "control", domain)), seen.tokenizer
    counts = {model.kind: seen.by(model) for model in compared}
    for word, subset in classes.items():
        times = {f"by_{kind}": found[word] for kind, found in counts.items()}
        tables["seen"].append({"word": word, "subset": subset, **times})

    pairs = {
        "control": [model.folder / "best" for model in compared],
        "untrained": list(untrained_pair(study, cell)),
    }
    # Words follow a space, which some tokenizers fold into the piece.
    encoded = {word: tokenizer.encode(f" {word}", add_special_tokens=False).ids for word in classes}
    ordinary = set(tokens.ordinary.tolist())
    for comparison, folders in pairs.items():
        both = [open_checkpoint(folder) for folder in folders]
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
            contexts = behaviour.word_contexts(tokens, words, ids, length, causal)
            lists = [behaviour.predictions(model, contexts, tokens.ordinary) for model in both]
            asked = contexts.labels[contexts.labels >= 0]
            _add(
                tables, labels | {"quantity": "predictions"}, asked, lists, ids, tokenizer, contexts
            )

    _add_geometry(tables, cell, domain, classes, counts)
    return tables


def _add(
    tables: Tables,
    labels: dict[str, str],
    asked: Integers,
    lists: list[Integers],
    ids: dict[str, int],
    tokenizer: Tokenizer,
    contexts: Examples | None,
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
        if contexts:
            sequence = slice(
                contexts.starts[place], contexts.starts[place] + contexts.lengths[place]
            )
            at = int(np.argmax(contexts.labels[sequence]))
            shown = contexts.ids[sequence][max(0, at - CONTEXT_PIECES) : at + CONTEXT_PIECES]
            example["context"] = tokenizer.decode(shown.tolist(), skip_special_tokens=False)
        tables["examples"].append(labels | example)


def _add_geometry(
    tables: Tables, cell: Cell, domain: str, classes: dict[str, str], seen: dict[str, Counter[str]]
) -> None:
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
            area = geometry.matched_separation(states, rows, seen[kind])
            tables["separation"].append({"model": kind, "layer": layer, **area})
