"""An embedding, LSTM layers and a softmax: the language model and the tag predictors alike."""

from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from domainlens.files import read_json
from domainlens.models.architectures.operations.dropout import Dropout
from domainlens.models.architectures.operations.head import HeadLoss
from domainlens.models.architectures.operations.linear import linear
from domainlens.models.architectures.saving import save_checkpoint


class Lstm(nn.Module):
    """Reads (length, columns) of ids, and carries its state from one call to the next."""

    reading_length = 32  # positions per call; it changes no result

    def __init__(self, vocabulary: int, classes: int, width: int, layers: int, dropout: float):
        super().__init__()
        sizes = {"vocabulary": vocabulary, "classes": classes, "width": width, "layers": layers}
        self.config = {**sizes, "dropout": dropout}
        self.embedding = nn.Embedding(vocabulary, width)
        self.recurrent = nn.ModuleList(nn.LSTM(width, width) for _ in range(layers))
        self.head = nn.Linear(width, classes)
        for weight in (self.embedding.weight, self.head.weight):
            nn.init.uniform_(weight, -0.1, 0.1)
        nn.init.zeros_(self.head.bias)
        self.dropout, self.compute = Dropout(dropout), torch.float32
        self.forget()

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = cls(**read_json(folder / "config.json"))
        model.load_state_dict(load_file(folder / "model.safetensors"))
        return model

    def save(self, folder: Path) -> None:
        save_checkpoint(folder, self.config, self.state_dict())

    def forget(self) -> None:
        self.carried: list[Any] = [None] * len(self.recurrent)

    @property
    def classes(self) -> int:
        return self.head.out_features

    def states(self, ids: Tensor) -> list[Tensor]:
        """The embedding and each LSTM layer, one row per step and column."""
        states = [self.embedding(ids)]
        for number, layer in enumerate(self.recurrent):
            output, carried = layer(self.dropout(states[-1], self.training), self.carried[number])
            self.carried[number] = tuple(part.detach() for part in carried)
            states.append(output)
        return [state.flatten(0, 1) for state in states]

    def _head_inputs(self, ids: Tensor) -> list[Tensor]:
        hidden = self.dropout(self.states(ids)[-1], self.training)
        return [part.to(self.compute) for part in (hidden, self.head.weight, self.head.bias)]

    def logits(self, ids: Tensor) -> Tensor:
        return linear(*self._head_inputs(ids)).float()

    def forward(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        """The loss, summed over the labels that are not negative."""
        ids, labels = batch
        loss: Tensor = HeadLoss.apply(*self._head_inputs(ids), labels.flatten())
        return loss
