"""`ModernBertForMaskedLM` on the fast path."""

from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn import functional

from domainlens.models.architectures.operations.attention import EVERYTHING, Sight
from domainlens.models.architectures.operations.packing import Batch
from domainlens.models.architectures.operations.rotary import Rotary
from domainlens.models.architectures.packed import Layer, Packed, Weights, only


class ModernBert(Packed):
    causal = False
    WORDS = "model.embeddings.tok_embeddings.weight"
    BLOCKS = "model.layers"
    QKV = "Wqkv"
    EPSILON = "norm_eps"
    DROPOUTS = ("embedding_dropout", "attention_dropout", "mlp_dropout")
    FIXED: ClassVar[dict[str, Any]] = {
        "hidden_activation": "gelu",
        "tie_word_embeddings": True,
    }

    @classmethod
    def supports(cls, config: dict[str, Any]) -> bool:
        kinds = {rope["rope_type"] for rope in config.get("rope_parameters", {}).values()}
        head = config.get("classifier_activation") in ("gelu", "linear")
        window = config.get("local_attention", 0) > 1
        return super().supports(config) and kinds == {"default"} and head and window

    def from_stock(self, stock: Weights) -> Weights:
        """The gate gets a matrix of its own, so that both halves' rows are contiguous."""
        own = {}
        for name, value in stock.items():
            if ".Wi." in name:
                own[name], own[name.replace("Wi", "gate")] = value.chunk(2)
            elif name != "decoder.weight":
                own[name] = value
        return own

    def to_stock(self, own: Weights) -> Weights:
        return {
            name: torch.cat([value, own[name.replace("Wi", "gate")]]) if ".Wi." in name else value
            for name, value in own.items()
            if ".gate." not in name
        }

    def embed(self, batch: Batch) -> Tensor:
        x = self.word_embeddings.index_select(0, batch.ids)
        return self.drop(self.norm("model.embeddings.norm", x).to(self.compute))

    def layer_for(self, batch: Batch) -> Layer:
        kinds, ropes = self.config["layer_types"], self.config["rope_parameters"]
        rotaries = {
            kind: Rotary(self.heads, self.head_size, self.head_size // 2, ropes[kind]["rope_theta"])
            for kind in kinds
        }
        angles = {rotary: rotary.angles(batch, self.compute) for rotary in set(rotaries.values())}
        local = Sight(window=self.config["local_attention"] // 2)

        def layer(number: int, x: Tensor, rows: Tensor | None) -> Tensor:
            name, rotary = f"{self.BLOCKS}.{number}", rotaries[kinds[number]]
            normed = self.norm(f"{name}.attn_norm", x) if number else x
            qkv = rotary.turn(self.linear(f"{name}.attn.Wqkv", normed), angles[rotary])
            sight = local if kinds[number] == "sliding_attention" else EVERYTHING
            attended = only(rows, self.attend(qkv, batch, sight))
            x = self.drop(self.linear(f"{name}.attn.Wo", attended), only(rows, x))
            normed = self.norm(f"{name}.mlp_norm", x)
            inner = functional.gelu(self.linear(f"{name}.mlp.Wi", normed))
            inner = self.drop(inner * self.linear(f"{name}.mlp.gate", normed))
            return x + self.linear(f"{name}.mlp.Wo", inner)

        return layer

    def finish(self, x: Tensor) -> Tensor:
        return self.norm("model.final_norm", x)

    def head(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        x = self.linear("head.dense", x)
        if self.config["classifier_activation"] == "gelu":
            x = functional.gelu(x)
        return self.norm("head.norm", x), self.word_embeddings, self._named.get("decoder.bias")
