"""Any Hugging Face encoder's or decoder's layers, on rows that line up across two tokenizers."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from domainlens.corpora.encoding import CHARACTERS_PER_PIECE
from domainlens.corpora.tokens import Integers
from domainlens.corpora.words import WORD
from domainlens.errors import InputError
from domainlens.training.bert.batch import ranges
from domainlens.training.engine.operations import best_device

# Padding is masked, so batches change no result; this keeps its cost small.
MOST_PADDING = 0.1


@dataclass(frozen=True)
class Encoded:
    ids: list[int]
    places: Integers  # of the ordinary tokens
    spans: Integers  # their first character and the one after their last
    cut: bool


@dataclass(frozen=True)
class Aligned:
    """One document. Each row is the mean of a range of one side's ordinary tokens."""

    sides: tuple[Encoded, Encoded]
    ranges: tuple[Integers, Integers]
    words: list[str]


class Reader:
    def __init__(self, name: str, max_length: int) -> None:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        from transformers import AutoModel, AutoTokenizer, logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            self.tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            model, loading = AutoModel.from_pretrained(
                name,
                trust_remote_code=False,
                use_safetensors=True,
                dtype=torch.float32,
                output_loading_info=True,
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"could not load '{name}', which needs a tokenizer and safetensors weights: "
                f"{str(error).splitlines()[0]}"
            ) from None
        self.model = (model.get_encoder() if model.config.is_encoder_decoder else model).eval()
        # A weight that the checkpoint lacks would be random, and no message would say so.
        unused = ("pooler", "decoder.") if model.config.is_encoder_decoder else ("pooler",)
        if missing := sorted(key for key in loading["missing_keys"] if not key.startswith(unused)):
            raise InputError(f"'{name}' lacks weights such as {missing[0]}; save the whole model")
        if not self.tokenizer.is_fast or len(self.tokenizer) <= len(self.tokenizer.all_special_ids):
            raise InputError(f"'{name}' has no fast tokenizer; save one in the model's folder")
        self.model.to(best_device())
        positions = getattr(model.config, "max_position_embeddings", None) or max_length
        # RoBERTa and its kin number positions from after the padding id.
        table = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
        reserved = (
            (padding + 1) if (padding := getattr(table, "padding_idx", None)) is not None else 0
        )
        self.max_length = min(max_length, positions - reserved if positions > 0 else max_length)
        self.tokenizer.truncation_side = "right"
        self.widths = [state.shape[1] for state in self.states(self.encode(["a"]), 1)]

    def encode(self, texts: list[str]) -> list[Encoded]:
        found = self.tokenizer(
            [text[: self.max_length * CHARACTERS_PER_PIECE] for text in texts],
            truncation=True,
            max_length=self.max_length,
            split_special_tokens=True,
        )
        encoded = []
        for encoding in found.encodings:
            places = np.flatnonzero(np.array(encoding.special_tokens_mask) == 0)
            spans = np.array(encoding.offsets, np.int64).reshape(-1, 2)[places]
            encoded.append(
                Encoded(encoding.ids, places, spans, len(encoding.ids) == self.max_length)
            )
        return encoded

    def states(self, documents: list[Encoded], batch_size: int) -> list[Tensor]:
        """Each layer's ordinary tokens, document after document."""
        order = sorted(range(len(documents)), key=lambda number: -len(documents[number].ids))
        found: dict[int, list[Tensor]] = {}
        while order:
            longest = len(documents[order[0]].ids)
            batch = [
                n
                for n in order[:batch_size]
                if len(documents[n].ids) >= (1 - MOST_PADDING) * longest
            ]
            order = order[len(batch) :]
            # Always on the right, where padding moves no position.
            ids = torch.zeros(len(batch), longest, dtype=torch.long)
            mask = torch.zeros_like(ids)
            for row, number in enumerate(batch):
                length = len(documents[number].ids)
                ids[row, :length], mask[row, :length] = torch.tensor(documents[number].ids), 1
            inputs: dict[str, Any] = {"input_ids": ids, "attention_mask": mask}
            with torch.no_grad():
                layers = self.model(
                    **{name: value.to(best_device()) for name, value in inputs.items()},
                    output_hidden_states=True,
                    use_cache=False,
                ).hidden_states
            for row, number in enumerate(batch):
                found[number] = [layer[row, documents[number].places] for layer in layers]
        return list(map(torch.cat, zip(*(found[n] for n in range(len(documents))), strict=True)))


def same_tokens(a: list[Encoded], b: list[Encoded]) -> bool:
    """Whether two tokenizers cut every text at the same places."""
    shared = (min(len(x.spans), len(y.spans)) for x, y in zip(a, b, strict=True))
    return all(
        np.array_equal(x.spans[:n], y.spans[:n])
        and (x.cut or y.cut or len(x.spans) == len(y.spans))
        for x, y, n in zip(a, b, shared, strict=True)
    )


def align(text: str, a: Encoded, b: Encoded, by_token: bool) -> Aligned:
    """A row for each token or, by character offsets, for each word that both sides read whole."""
    end = min(int(side.spans[:, 1].max(initial=0)) if side.cut else len(text) for side in (a, b))
    words = list(WORD.finditer(text[: end + 1]))
    starts, ends = np.array([word.span() for word in words], np.int64).reshape(-1, 2).T
    if by_token:
        count = min(len(a.spans), len(b.spans)) if words else 0
        owners = np.maximum(np.searchsorted(starts, a.spans[:count, 1]) - 1, 0)
        single = np.c_[np.arange(count), np.arange(count) + 1]
        return Aligned((a, b), (single, single), [words[n][0].lower() for n in owners])
    first, second = (
        np.c_[
            np.searchsorted(np.maximum.accumulate(side.spans[:, 1]), starts, side="right"),
            np.searchsorted(np.maximum.accumulate(side.spans[:, 0]), ends),
        ]
        for side in (a, b)
    )
    whole = (first[:, 1] > first[:, 0]) & (second[:, 1] > second[:, 0]) & (ends <= end)
    kept = [word[0].lower() for word, read in zip(words, whole, strict=True) if read]
    return Aligned((a, b), (first[whole], second[whole]), kept)


def pooled(states: Tensor, documents: list[Aligned], side: int) -> Tensor:
    """From one side's token rows to the documents' aligned rows."""
    sizes = [len(document.sides[side].places) for document in documents]
    offsets = np.cumsum(sizes) - sizes
    bounds = np.concatenate([d.ranges[side] + o for d, o in zip(documents, offsets, strict=True)])
    lengths = bounds[:, 1] - bounds[:, 0]
    if len(bounds) == len(states) and (lengths == 1).all() and (np.diff(bounds[:, 0]) == 1).all():
        return states
    members, starts = (
        torch.from_numpy(values).to(states.device)
        for values in (ranges(bounds[:, 0], lengths), np.cumsum(lengths) - lengths)
    )
    return torch.nn.functional.embedding_bag(members, states, starts, mode="mean")
