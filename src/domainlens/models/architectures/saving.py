"""A checkpoint is a folder with config.json and model.safetensors."""

from pathlib import Path
from typing import Any

from safetensors.torch import save_file
from torch import Tensor

from domainlens.files import replacing, write_json


def save_checkpoint(folder: Path, config: dict[str, Any], weights: dict[str, Tensor]) -> None:
    write_json(folder / "config.json", config)
    with replacing(folder / "model.safetensors") as temporary:
        copies = {name: value.detach().to("cpu", copy=True) for name, value in weights.items()}
        save_file(copies, temporary, {"format": "pt"})


def checkpoint_name(epoch: float | str) -> str:
    return "best" if epoch == "best" else f"epoch_{float(epoch):g}"
