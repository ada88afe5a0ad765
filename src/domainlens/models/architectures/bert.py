"""`BertForMaskedLM` on the fast path."""

from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn import functional

from domainlens.models.architectures.operations.packing import Batch
from domainlens.models.architectures.packed import Layer, Packed, Weights, only

MERGED = ("query", "key", "value")
HEAD = "cls.predictions"


class Bert(Packed):
    causal = False
    WORDS = "bert.embeddings.word_embeddings.weight"
    BLOCKS = "bert.encoder.layer"
    QKV = "merged"
    EPSILON = "layer_norm_eps"
    DROPOUTS = ("hidden_dropout_prob", "attention_probs_dropout_prob")
    FIXED: ClassVar[dict[str, Any]] = {
        "hidden_act": "gelu",
        "tie_word_embeddings": True,
        "is_decoder": False,
    }

    def from_stock(self, stock: Weights) -> Weights:
        own = {}
        for name, value in stock.items():
            if ".query." in name:
                parts = [stock[name.replace("query", part)] for part in MERGED]
                own[name.replace("query", "merged")] = torch.cat(parts)
            elif ".attention.self." not in name and ".decoder." not in name:
                own[name] = value
        return own

    def to_stock(self, own: Weights) -> Weights:
        stock: Weights = {}
        for name, value in own.items():
            if ".merged." in name:
                names = [name.replace("merged", part) for part in MERGED]
                stock |= dict(zip(names, value.chunk(3), strict=True))
            else:
                stock[name] = value
        return stock

    def embed(self, batch: Batch) -> Tensor:
        table = "bert.embeddings.{}_embeddings.weight".format
        positions = self._named[table("position")] + self._named[table("token_type")][0]
        x = self.word_embeddings.index_select(0, batch.ids)
        x = x + positions.index_select(0, batch.positions)
        return self.drop(self.norm("bert.embeddings.LayerNorm", x).to(self.compute))

    def layer_for(self, batch: Batch) -> Layer:
        def add_and_norm(name: str, x: Tensor, residual: Tensor) -> Tensor:
            x = self.drop(self.linear(f"{name}.dense", x), residual)
            return self.norm(f"{name}.LayerNorm", x)

        def layer(number: int, x: Tensor, rows: Tensor | None) -> Tensor:
            name = f"{self.BLOCKS}.{number}"
            attended = self.attend(self.linear(f"{name}.attention.self.merged", x), batch)
            x, attended = only(rows, x), only(rows, attended)
            x = add_and_norm(f"{name}.attention.output", attended, x)
            inner = functional.gelu(self.linear(f"{name}.intermediate.dense", x))
            return add_and_norm(f"{name}.output", inner, x)

        return layer

    def head(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        x = functional.gelu(self.linear(f"{HEAD}.transform.dense", x))
        x = self.norm(f"{HEAD}.transform.LayerNorm", x)
        return x, self.word_embeddings, self._named[f"{HEAD}.bias"]
