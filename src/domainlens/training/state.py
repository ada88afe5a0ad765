"""A training's saved state: one file, replaced atomically, from which it goes on exactly."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save_file

from domainlens.files import replacing
from domainlens.training.updates import Optimizer

Row = dict[str, float]


@dataclass
class Position:
    epoch: int = 1
    step: int = 0  # the next one within the epoch
    history: list[Row] = field(default_factory=list)


def save_state(
    path: Path, model: torch.nn.Module, optimizers: list[Optimizer], position: Position
) -> None:
    tensors = {f"model/{name}": value for name, value in model.state_dict().items()}
    for place, optimizer in enumerate(optimizers):
        for number, weight in enumerate(optimizer.weights):
            state = optimizer.state[weight]
            tensors |= {f"{place}.{number}/{name}": value for name, value in state.items()}
    with replacing(path) as temporary:
        # Copies, because an LSTM's weights on a GPU are views of one buffer.
        copies = {name: value.to("cpu", copy=True) for name, value in tensors.items()}
        save_file(copies, temporary, {"position": json.dumps(asdict(position))})


def load_state(path: Path, model: torch.nn.Module, optimizers: list[Optimizer]) -> Position:
    groups: dict[str, dict[str, Any]] = {}
    with safe_open(path, "pt") as file:
        for key in file.keys():  # noqa: SIM118
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
        position = Position(**json.loads(file.metadata()["position"]))
    model.load_state_dict(groups.pop("model"))
    for group, values in groups.items():
        place, number = map(int, group.split("."))
        weight = optimizers[place].weights[number]
        optimizers[place].state[weight] = {n: v.to(weight.device) for n, v in values.items()}
    return position
