"""A model with its own tokenizer, reading raw text."""

import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from domainlens.corpora.encoding import CHARACTERS_PER_PIECE
from domainlens.errors import InputError
from domainlens.models.architectures.examples import Examples
from domainlens.models.architectures.network import Network
from domainlens.models.architectures.stock import Stock
from domainlens.models.checkpoints.adapters import check_acts_on_layers
from domainlens.models.checkpoints.alignment import Encoded
from domainlens.models.checkpoints.checkpoint import Checkpoint, checked_tokenizer
from domainlens.models.checkpoints.memory import require_memory
from domainlens.models.checkpoints.passages import read_layers
from domainlens.models.checkpoints.weights import body_of

# Past this share of unknown tokens, a score describes the unknown token and not the text.
MOST_UNKNOWN = 0.2


@dataclass(frozen=True)
class Source:
    """A model that has been found and given its tokenizer. Its weights are not loaded yet."""

    name: str
    model: Any  # a `Checkpoint`, or a transformers model in memory
    tokenizer: Any
    tokenizer_name: str

    @classmethod
    def of(cls, given: Any, tokenizer: str | Path | None = None, replace: bool = False) -> Self:
        """From a name, a folder or a (model, tokenizer) pair. A named `tokenizer` serves a
        checkpoint that has none or, with `replace`, any."""
        if not isinstance(given, str | Path):
            return cls._in_memory(given)
        checkpoint = origin = Checkpoint.named(given)
        if tokenizer and (replace or not checkpoint.has_tokenizer):
            origin = Checkpoint.named(tokenizer)
        return cls(str(checkpoint), checkpoint, origin.tokenizer(), str(origin.tokenizer_source()))

    @classmethod
    def _in_memory(cls, pair: Any) -> Self:
        match pair:
            case (torch.nn.Module() as module, tokenizer) if hasattr(module, "config"):
                model: Any = module
                name = model.config.name_or_path or type(model).__name__
                return cls(name, model, copy.deepcopy(checked_tokenizer(name, tokenizer)), name)
        raise InputError(
            f"a {type(pair).__name__} is no model to read; give a name, a folder, or a "
            "transformers model and its tokenizer as a pair"
        )

    def open(self) -> Network:
        if isinstance(self.model, Checkpoint):
            network: Network = self.model.open()
            return network
        for settings in getattr(self.model, "peft_config", {}).values():
            check_acts_on_layers(self.name, settings)
        unwrapped = self.model.get_base_model() if _is_peft_model(self.model) else self.model
        body = body_of(unwrapped)
        needed = torch.float32.itemsize * body.num_parameters()
        require_memory(needed, f"a copy of '{self.name}'", "save it, and give its folder")
        # The caller's model keeps its device, its precision and its training mode.
        return Stock(copy.deepcopy(body).float(), causal=False)


class Reader:
    def __init__(self, source: Source, max_length: int) -> None:
        self.source, self.tokenizer, self.model = source, source.tokenizer, source.open()
        self.max_length = min(max_length, _positions(self.model) or max_length)
        self.tokenizer.truncation_side = "right"
        no_text = InputError(
            f"'{source.name}' gives no layers for text alone; give a text encoder or decoder"
        )
        stock = getattr(self.model, "model", None)
        if getattr(stock, "main_input_name", "input_ids") != "input_ids":
            raise no_text
        try:
            self._check_vocabulary()
            self.widths = [state.shape[1] for state in self.states(self.encode(["a"]), 1)]
        except InputError:
            raise
        except (AttributeError, NotImplementedError, TypeError, ValueError) as error:
            raise no_text from error

    def _check_vocabulary(self) -> None:
        """Special tokens beyond the embeddings do no harm, unless the tokenizer adds them."""
        added = self.tokenizer.added_tokens_decoder
        special = {number for number, token in added.items() if token.special}
        possible = set(self.tokenizer.get_vocab().values()) - special
        pieces = 1 + max([*possible, *self.tokenizer("a").input_ids], default=0)
        if pieces > (rows := len(self.model.word_embeddings)):
            raise InputError(
                f"the tokenizer of '{self.source.tokenizer_name}' has {pieces:,} tokens, but "
                f"'{self.source.name}' has embeddings for {rows:,}; use the tokenizer that the "
                "model was trained with"
            )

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

    def check_known(self, documents: list[Encoded]) -> None:
        backend = self.tokenizer.backend_tokenizer
        names = {self.tokenizer.unk_token, getattr(backend.model, "unk_token", None)} - {None}
        ids = np.concatenate([np.array(d.ids, np.int64)[d.places] for d in documents])
        unknown = np.isin(ids, list(map(backend.token_to_id, names))).mean() if len(ids) else 1
        if unknown > MOST_UNKNOWN:
            raise InputError(
                f"the tokenizer of '{self.source.tokenizer_name}' reads {unknown:.0%} of the text "
                "as unknown tokens; use the model's own tokenizer, and text in its language"
            )

    def states(self, documents: list[Encoded], batch_size: int) -> list[Tensor]:
        """Each layer's ordinary tokens, document after document."""
        examples = Examples.whole([document.ids for document in documents])
        ordinary = np.zeros(len(examples.ids), bool)
        for start, document in zip(examples.starts, documents, strict=True):
            ordinary[start + document.places] = True
        batches = read_layers(self.model, examples, ordinary, batch_size)
        return list(map(torch.cat, zip(*batches, strict=True)))


def _is_peft_model(model: Any) -> bool:
    return hasattr(model, "get_base_model")


def _positions(network: Network) -> int:
    """The longest sequence that the model takes, or 0 if it names no limit."""
    stock: Any = getattr(network, "model", None)
    if stock is None:
        return int(network.config["max_position_embeddings"])
    positions = max(0, getattr(stock.config, "max_position_embeddings", None) or 0)
    # RoBERTa and its kin number positions from after the padding id.
    table = getattr(getattr(stock.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return positions if padding is None else positions - padding - 1
