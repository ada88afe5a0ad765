"""One model's pass over the text, written to a folder that `States` opens."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from tqdm import tqdm
from xxhash import xxh3_128

from domainlens.analysis.measuring.activations import INDEX, append_rows
from domainlens.analysis.stored.states import SAMPLE, SUMMARY, TOKENS
from domainlens.errors import InputError
from domainlens.files import write_json
from domainlens.models.checkpoints.alignment import Encoded
from domainlens.models.checkpoints.memory import require_disk
from domainlens.models.checkpoints.predictions import Predictions
from domainlens.models.checkpoints.reader import Reader
from domainlens.similarity.arrays import to_numpy
from domainlens.similarity.huge_rows import Bins, NormCounts


@torch.no_grad()
def store_states(
    reader: Reader,
    documents: list[Encoded],
    folder: Path,
    layers: Sequence[int],
    batch_size: int,
    predictions: Predictions | None = None,
    sample: NDArray[np.bool_] | None = None,
) -> None:
    """These `layers` for every token, and all layers for the tokens in `sample`."""
    sizes = [len(document.places) for document in documents]
    total, start = sum(sizes), 0
    digests = {layer: xxh3_128() for layer in layers}
    norms, bins = defaultdict[int, NormCounts](NormCounts), defaultdict[int, list[Bins]](list)
    with tqdm(total=total, desc=f"Reading {reader.name}", unit=" tokens", delay=2) as bar:
        for states in reader.read(documents, batch_size, predictions):
            here = slice(start, start := start + len(states[0]))
            for layer, rows in enumerate(map(to_numpy, states)):
                if not np.isfinite(rows).all():
                    raise InputError(
                        f"layer {layer} of '{reader.name}' holds a NaN or an infinity; its "
                        "training may have diverged, so use another checkpoint"
                    )
                bins[layer].append(norms[layer].add(rows))
                if layer in digests:
                    append_rows(folder, layer, rows, total)
                    digests[layer].update(rows.data)
                elif sample is not None:
                    append_rows(folder / SAMPLE, layer, rows[sample[here]], int(sample.sum()))
            bar.update(len(states[0]))
    huge = np.zeros(total, bool)
    for layer, counts in norms.items():
        huge |= counts.are_huge(np.concatenate(bins[layer]))
    tokens = pd.DataFrame({"huge": huge, "loss": np.nan, "divergence": np.nan})
    if predictions:
        tokens = tokens.assign(loss=predictions.loss, divergence=predictions.divergence)
    tokens.to_parquet(folder / TOKENS, index=False)
    index = pd.DataFrame({"document": np.repeat(np.arange(len(sizes)), sizes)})
    index["position"] = np.concatenate([document.places for document in documents])
    index.to_parquet(folder / INDEX, index=False)
    summary = {"digests": {layer: digest.hexdigest() for layer, digest in digests.items()}}
    write_json(folder / SUMMARY, summary | {"widths": reader.widths})


def chosen_layers(layers: Sequence[int | str] | None, depth: int) -> list[int]:
    """From 0 for the embeddings, or back from -1 for the last. By default all."""
    known = {str(layer): layer % (depth + 1) for layer in range(-depth - 1, depth + 1)}
    if unknown := [layer for layer in layers or () if str(layer).strip() not in known]:
        listed = ", ".join(map(str, range(depth + 1)))
        raise InputError(f"there is no layer '{unknown[0]}'; the first model's layers are {listed}")
    return sorted({known[str(n).strip()] for n in layers} if layers else range(depth + 1))


def require_room(folder: Path, passes: Iterable[tuple[Reader, list[Encoded], list[int]]]) -> None:
    """For the states of each pass: a model, its documents and its layers."""
    values = sum(
        sum(len(document.places) for document in documents) * reader.widths[layer]
        for reader, documents, layers in passes
        for layer in layers
    )
    cure = "choose fewer layers or documents or, outside a study, set TMPDIR to a larger disk"
    require_disk(4 * values, folder, "the activations", cure)
