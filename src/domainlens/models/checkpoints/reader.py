"""A model with its own tokenizer, reading raw text."""

import copy
import gc
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from domainlens.errors import InputError
from domainlens.models.architectures.examples import READING_ROWS, Examples
from domainlens.models.architectures.network import Network
from domainlens.models.architectures.operations.devices import best_device
from domainlens.models.checkpoints.adapters import check_acts_on_layers
from domainlens.models.checkpoints.alignment import Encoded
from domainlens.models.checkpoints.checkpoint import Checkpoint, checked_tokenizer
from domainlens.models.checkpoints.encoding import encode
from domainlens.models.checkpoints.memory import require_memory
from domainlens.models.checkpoints.passages import read_layers
from domainlens.models.checkpoints.predictions import Predictions, plain_head
from domainlens.models.checkpoints.untrained import untrained_twin
from domainlens.models.checkpoints.weights import for_reading

# Past this share of unknown tokens, a score describes the unknown token and not the text.
MOST_UNKNOWN = 0.2
# All layers of a batch together, so that a deeper model takes no more memory.
BATCH_VALUES = 24 << 20
# A smaller model is not worth the search for garbage that makes sure it is gone.
FEW_WEIGHTS = 50e6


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
        needed = sum(weight.nbytes for weight in unwrapped.parameters())
        cure = "save it, and give its folder"
        require_memory(needed, f"a copy of '{self.name}'", cure, best_device())
        # The caller's model keeps its device, its precision and its training mode.
        return for_reading(copy.deepcopy(unwrapped))


class Reader:
    """It holds the weights from their first use until `close`."""

    def __init__(self, source: Source, max_length: int) -> None:
        self.source, self.name, self.tokenizer = source, source.name, source.tokenizer
        self._open: Callable[[], Network] = source.open
        self.max_length = min(max_length, _positions(self.model) or max_length)
        no_text = InputError(
            f"'{source.name}' gives no layers for text alone; give a text encoder or decoder"
        )
        stock = getattr(self.model, "model", None)
        if getattr(stock, "main_input_name", "input_ids") != "input_ids":
            raise no_text
        try:
            self._check_vocabulary()
            self._probe = self.encode(["a b"])
            self.widths = [state.shape[1] for state in next(self.read(self._probe, 1))]
        except InputError:
            raise
        except (AttributeError, NotImplementedError, TypeError, ValueError) as error:
            raise no_text from error
        self.causal, self.weights = (
            self.model.causal,
            sum(map(torch.numel, self.model.parameters())),
        )
        self._untrained = untrained_twin(self.model)

    @cached_property
    def model(self) -> Network:
        return self._open()

    def close(self) -> None:
        self.__dict__.pop("model", None)
        if self.weights > FEW_WEIGHTS:
            gc.collect()  # some models' modules refer to each other

    def untrained(self) -> "Reader":
        """The same architecture with random weights."""
        twin = copy.copy(self)
        twin.__dict__.pop("model", None)
        twin.name, twin._open = f"{self.name}, untrained", self._untrained
        return twin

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

    def encode(self, texts: list[str], chat_template: Any = None) -> list[Encoded]:
        return encode(self.tokenizer, texts, self.max_length, chat_template)

    def predictions(
        self, documents: list[Encoded], most_targets: int | None = None
    ) -> Predictions | None:
        """What `read` is to fill in, or None for a model that predicts no tokens."""
        mask = self.tokenizer.mask_token_id
        if not self.model.predicts or (not self.causal and mask is None):
            return None
        with torch.no_grad():
            head = plain_head(self.model, _examples(self._probe)[0])
        return Predictions(self.model, head, *_examples(documents), mask, most_targets)

    def read(
        self, documents: list[Encoded], batch_size: int, predictions: Predictions | None = None
    ) -> Iterator[list[Tensor]]:
        """Each layer's ordinary tokens, batch by batch and in the documents' order."""
        rows = min(READING_ROWS, BATCH_VALUES // sum(getattr(self, "widths", [1])))
        with_last = predictions.use_last_layer if predictions else None
        yield from read_layers(
            self.model, *_examples(documents), with_last, most=batch_size, rows=max(rows, 1)
        )
        if predictions:
            with torch.no_grad():
                predictions.finish(batch_size)


def _examples(documents: list[Encoded]) -> tuple[Examples, Any]:
    """With the mask of their ordinary tokens."""
    examples = Examples.whole([document.ids for document in documents])
    ordinary = np.zeros(len(examples.ids), bool)
    for start, document in zip(examples.starts, documents, strict=True):
        ordinary[start + document.places] = True
    return examples, ordinary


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
