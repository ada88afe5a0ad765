"""`GPTNeoXForCausalLM`, the family of Pythia, on the fast path."""

from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn import functional

from domainlens.models.architectures.operations.attention import Sight
from domainlens.models.architectures.operations.packing import Batch
from domainlens.models.architectures.operations.rotary import Rotary
from domainlens.models.architectures.packed import Layer, Packed, Weights, only

# The head has the first name in files, and the second in the stock class.
HEAD, LOADED_HEAD = "embed_out.weight", "lm_head.weight"


class GptNeoX(Packed):
    causal = True
    WORDS = "gpt_neox.embed_in.weight"
    BLOCKS = "gpt_neox.layers"
    QKV = "query_key_value"
    EPSILON = "layer_norm_eps"
    DROPOUTS = ("hidden_dropout", "attention_dropout")
    FIXED: ClassVar[dict[str, Any]] = {"hidden_act": "gelu"}

    @classmethod
    def supports(cls, config: dict[str, Any]) -> bool:
        plain_rotary = config.get("rope_parameters", {}).get("rope_type") == "default"
        head_size = config["hidden_size"] // config["num_attention_heads"]
        if not (super().supports(config) and plain_rotary):
            return False
        turning = int(head_size * config["rope_parameters"]["partial_rotary_factor"])
        return head_size % 2 == 0 and turning % 2 == 0

    @property
    def rotary(self) -> Rotary:
        rope = self.config["rope_parameters"]
        pairs = int(self.head_size * rope["partial_rotary_factor"]) // 2
        return Rotary(self.heads, self.head_size, pairs, rope["rope_theta"])

    def _row_order(self) -> Tensor:
        """The stock rows go head by head, and only a head's first dimensions turn. Ours go as
        queries, keys and values, with each turning dimension half a head from its partner."""
        pairs, dimensions = self.rotary.pairs, torch.arange(self.head_size)
        still = dimensions[2 * pairs :].view(2, self.head_size // 2 - pairs)
        paired = torch.cat([dimensions[: 2 * pairs].view(2, pairs), still], 1).flatten()
        rows = torch.arange(3 * self.heads * self.head_size).view(self.heads, 3, -1).transpose(0, 1)
        return torch.cat([rows[:2, :, paired], rows[2:]]).flatten()

    def from_stock(self, stock: Weights) -> Weights:
        order = self._row_order()
        own = {
            HEAD if name == LOADED_HEAD else name: value[order] if self.QKV in name else value
            for name, value in stock.items()
        }
        if self.config["tie_word_embeddings"]:
            own.pop(HEAD, None)
        return dict(sorted(own.items()))

    def to_stock(self, own: Weights) -> Weights:
        order = self._row_order().argsort()
        return {name: value[order] if self.QKV in name else value for name, value in own.items()}

    def embed(self, batch: Batch) -> Tensor:
        return self.drop(self.word_embeddings.index_select(0, batch.ids).to(self.compute))

    def layer_for(self, batch: Batch) -> Layer:
        rotary = self.rotary
        angles = rotary.angles(batch, self.compute)

        def layer(number: int, x: Tensor, rows: Tensor | None) -> Tensor:
            name = f"{self.BLOCKS}.{number}"
            qkv = self.linear(
                f"{name}.attention.{self.QKV}", self.norm(f"{name}.input_layernorm", x)
            )
            attended = only(rows, self.attend(rotary.turn(qkv, angles), batch, Sight(causal=True)))
            x = only(rows, x)
            after = self.drop(self.linear(f"{name}.attention.dense", attended), x)
            source = x if self.config["use_parallel_residual"] else after
            normed = self.norm(f"{name}.post_attention_layernorm", source)
            inner = functional.gelu(self.linear(f"{name}.mlp.dense_h_to_4h", normed))
            return self.drop(self.linear(f"{name}.mlp.dense_4h_to_h", inner), after)

        return layer

    def finish(self, x: Tensor) -> Tensor:
        return self.norm("gpt_neox.final_layer_norm", x)

    def head(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        return x, self._named.get(HEAD, self.word_embeddings), None
