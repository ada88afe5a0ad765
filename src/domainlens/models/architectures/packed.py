"""The fast path: a stock model's weights, loss and gradients, on sequences packed end to end.

The last layer's feed-forward block and the vocabulary head run at predicted positions alone.
Checkpoints use the stock names, and reading one here spares the import of transformers.
"""

from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from torch import Tensor, nn
from torch.nn import functional

from domainlens.models.architectures.network import Network, activation_count
from domainlens.models.architectures.operations.attention import EVERYTHING, Sight, attend
from domainlens.models.architectures.operations.dropout import Dropout
from domainlens.models.architectures.operations.head import HeadLoss
from domainlens.models.architectures.operations.linear import linear
from domainlens.models.architectures.operations.packing import Batch
from domainlens.models.architectures.saving import save_checkpoint

Weights = dict[str, Tensor]
# A layer's number, its input, and the rows that it must give if not all.
Layer = Callable[[int, Tensor, Tensor | None], Tensor]


class Packed(Network):
    WORDS: ClassVar[str]  # the name of the word embeddings
    BLOCKS: ClassVar[str]  # what the names of the layers' weights start with
    QKV: ClassVar[str]  # what marks the weights of queries, keys and values
    EPSILON: ClassVar[str]  # the key of the norms' epsilon in the config
    DROPOUTS: ClassVar[tuple[str, ...]]  # the keys of the dropout rates
    # Settings that this path has no code for, with the one value that it takes.
    FIXED: ClassVar[dict[str, Any]]

    def __init__(self, config: dict[str, Any], stock: Weights) -> None:
        super().__init__()
        self.config = config
        self.layers: int = config["num_hidden_layers"]
        self.heads: int = config["num_attention_heads"]
        self.head_size: int = config["hidden_size"] // self.heads
        self.dropout = Dropout(config[self.DROPOUTS[0]])
        own = self.from_stock({name: stock[name] for name in sorted(stock)})
        self.weights = nn.ParameterList(value.detach().float().clone() for value in own.values())
        self._named: Weights = dict(zip(own, self.weights, strict=True))

    @classmethod
    def supports(cls, config: dict[str, Any]) -> bool:
        """Other configurations of the family take the stock class."""
        fixed = all(config.get(key) == value for key, value in cls.FIXED.items())
        return fixed and len({config.get(key) for key in cls.DROPOUTS}) == 1

    @abstractmethod
    def from_stock(self, stock: Weights) -> Weights:
        """The stock weights, each tied one once, in the layout that is fastest here."""

    @abstractmethod
    def to_stock(self, own: Weights) -> Weights:
        """The reverse, for weights or their gradients."""

    @abstractmethod
    def embed(self, batch: Batch) -> Tensor: ...

    @abstractmethod
    def layer_for(self, batch: Batch) -> Layer:
        """The function of a layer, with whatever all layers share on this batch."""

    def finish(self, x: Tensor) -> Tensor:
        """What follows the last layer and still counts as its output."""
        return x

    @abstractmethod
    def head(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        """The rows, weight and bias whose product is the logits."""

    def forward(self, batch: Batch) -> Tensor:
        loss: Tensor = HeadLoss.apply(*self._head_inputs(batch), batch.targets)
        return loss

    def logits(self, batch: Batch) -> Tensor:
        return linear(*self._head_inputs(batch))[: len(batch.targets)].float()

    def states(self, batch: Batch) -> list[Tensor]:
        states, layer = [self.embed(batch)], self.layer_for(batch)
        for number in range(self.layers):
            states.append(layer(number, states[-1], None))
        states[-1] = self.finish(states[-1])
        return [state[: batch.rows] for state in states]

    def logits_from(self, layer: int, rows: Tensor, batch: Batch) -> Tensor:
        x = functional.pad(rows, (0, 0, 0, len(batch.ids) - len(rows)))
        return linear(*self._head_inputs(batch, layer, x))[: len(batch.targets)].float()

    def _head_inputs(
        self, batch: Batch, start: int = 0, x: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        """From the embeddings on or, given `x`, from that state of the layer `start`."""
        x, layer = self.embed(batch) if x is None else x, self.layer_for(batch)
        for number in range(start, self.layers):
            x = layer(number, x, batch.selected if number == self.layers - 1 else None)
        x = self.finish(x) if start < self.layers else only(batch.selected, x)
        x, weight, bias = self.head(x)
        return x, weight.to(x.dtype), None if bias is None else bias.to(x.dtype)

    def stock_names(self, values: list[Tensor]) -> Weights:
        """Values in the order of `parameters()`, under the names of the stock model."""
        return self.to_stock(dict(zip(self._named, values, strict=True)))

    def save(self, folder: Path) -> None:
        save_checkpoint(folder, self.config, self.stock_names(list(self.weights)))

    @property
    def word_embeddings(self) -> Tensor:
        return self._named[self.WORDS]

    def hidden_matrices(self) -> dict[Tensor, int]:
        return {
            weight: 3 if self.QKV in name else 1
            for name, weight in self._named.items()
            if weight.ndim == 2 and "embed" not in name
        }

    def values_per_token(self, length: int) -> int:
        sizes = self.config["hidden_size"], self.config["intermediate_size"]
        return activation_count(self.layers, *sizes, self.heads * length, self.config["vocab_size"])

    def attend(self, qkv: Tensor, batch: Batch, sight: Sight = EVERYTHING) -> Tensor:
        dropout = self.dropout if self.training and self.dropout.rate else None
        return attend(qkv, batch, self.heads, dropout, sight)

    def drop(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        return self.dropout(x, self.training, residual)

    def linear(self, name: str, x: Tensor) -> Tensor:
        weight, bias = self._named[f"{name}.weight"], self._named.get(f"{name}.bias")
        return linear(x, weight.to(x.dtype), None if bias is None else bias.to(x.dtype))

    def norm(self, name: str, x: Tensor) -> Tensor:
        weight, bias = self._named[f"{name}.weight"], self._named.get(f"{name}.bias")
        if x.device.type != "cpu":  # only the CPU kernel takes float32 weights with bf16 rows
            weight, bias = weight.to(x.dtype), None if bias is None else bias.to(x.dtype)
        return functional.layer_norm(x, weight.shape, weight, bias, self.config[self.EPSILON])


def only(rows: Tensor | None, x: Tensor) -> Tensor:
    return x if rows is None else x.index_select(0, rows)
