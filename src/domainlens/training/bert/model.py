"""`BertForMaskedLM` with the same weights, loss and gradients, on packed batches.

The last layer's feed-forward block and the vocabulary head run at predicted positions alone.
Checkpoints use the stock names, and reading one here spares the import of transformers.
"""

from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from domainlens.files import read_json
from domainlens.training.bert.attention import attend
from domainlens.training.bert.batch import Batch
from domainlens.training.engine.checkpoint import save_checkpoint
from domainlens.training.engine.operations import Dropout, HeadLoss, linear

MERGED = ("query", "key", "value")
WORDS = "bert.embeddings.word_embeddings.weight"
HEAD = "cls.predictions"


class Bert(nn.Module):
    def __init__(self, config: dict[str, Any], stock: dict[str, Tensor]) -> None:
        super().__init__()
        self.config = config
        self.layers: int = config["num_hidden_layers"]
        self.dropout = Dropout(config["hidden_dropout_prob"])
        self.compute = torch.float32
        merged = {}
        for name in sorted(stock):
            if ".query." in name:
                parts = [stock[name.replace("query", part)] for part in MERGED]
                merged[name.replace("query", "merged")] = torch.cat(parts)
            elif ".attention.self." not in name and ".decoder." not in name:
                merged[name] = stock[name].clone()
        self.names = list(merged)
        self.weights = nn.ParameterList(value.float() for value in merged.values())
        self._named = dict(zip(self.names, self.weights, strict=True))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(read_json(folder / "config.json"), load_file(folder / "model.safetensors"))

    def stock_names(self, values: list[Tensor]) -> dict[str, Tensor]:
        """Weights, or their gradients, under the names of the stock model."""
        stock: dict[str, Tensor] = {}
        for name, value in zip(self.names, values, strict=True):
            if ".merged." in name:
                names = [name.replace("merged", part) for part in MERGED]
                stock |= dict(zip(names, value.chunk(3), strict=True))
            else:
                stock[name] = value
        return stock

    def save(self, folder: Path) -> None:
        save_checkpoint(folder, self.config, self.stock_names(list(self.weights)))

    @property
    def word_embeddings(self) -> Tensor:
        return self._named[WORDS]

    def forward(self, batch: Batch) -> Tensor:
        """The loss, summed over the batch's targets."""
        loss: Tensor = HeadLoss.apply(*self._head_inputs(batch), batch.targets)
        return loss

    def logits(self, batch: Batch) -> Tensor:
        return linear(*self._head_inputs(batch))[: len(batch.targets)].float()

    def states(self, batch: Batch) -> list[Tensor]:
        """Every layer's rows. Layer 0 is the embedding block's output."""
        states = [self._embed(batch)]
        for layer in range(self.layers):
            states.append(self._layer(layer, states[-1], batch, None))
        return [state[: batch.rows] for state in states]

    def _head_inputs(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        x = self._embed(batch)
        for layer in range(self.layers):
            x = self._layer(layer, x, batch, batch.selected if layer == self.layers - 1 else None)
        x = functional.gelu(self._linear(f"{HEAD}.transform.dense", x))
        x = self._norm(f"{HEAD}.transform", x)
        return x, self._named[WORDS].to(x.dtype), self._named[f"{HEAD}.bias"].to(x.dtype)

    def _embed(self, batch: Batch) -> Tensor:
        table = "bert.embeddings.{}_embeddings.weight".format
        positions = self._named[table("position")] + self._named[table("token_type")][0]
        x = self._named[WORDS].index_select(0, batch.ids)
        x = x + positions.index_select(0, batch.positions)
        return self.dropout(self._norm("bert.embeddings", x).to(self.compute), self.training)

    def _layer(self, layer: int, x: Tensor, batch: Batch, only: Tensor | None) -> Tensor:
        name = f"bert.encoder.layer.{layer}"
        dropout = self.dropout if self.training and self.dropout.share else None
        qkv = self._linear(f"{name}.attention.self.merged", x)
        attended = attend(qkv, batch, self.config["num_attention_heads"], dropout)
        if only is not None:
            x, attended = x.index_select(0, only), attended.index_select(0, only)
        x = self._add_and_norm(f"{name}.attention.output", attended, x)
        inner = functional.gelu(self._linear(f"{name}.intermediate.dense", x))
        return self._add_and_norm(f"{name}.output", inner, x)

    def _add_and_norm(self, name: str, x: Tensor, residual: Tensor) -> Tensor:
        x = self.dropout(self._linear(f"{name}.dense", x), self.training, residual)
        return self._norm(name, x)

    def _linear(self, name: str, x: Tensor) -> Tensor:
        weight, bias = self._named[f"{name}.weight"], self._named[f"{name}.bias"]
        return linear(x, weight.to(x.dtype), bias.to(x.dtype))

    def _norm(self, name: str, x: Tensor) -> Tensor:
        weight, bias = (self._named[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        if x.device.type != "cpu":  # only the CPU kernel takes float32 weights with bf16 rows
            weight, bias = weight.to(x.dtype), bias.to(x.dtype)
        return functional.layer_norm(x, weight.shape, weight, bias, self.config["layer_norm_eps"])
