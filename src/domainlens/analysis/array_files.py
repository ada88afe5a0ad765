"""Activation files, mapped into memory and never read whole."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from domainlens.analysis.measuring.activations import INDEX, layer_file, stored_layers
from domainlens.errors import InputError


def load_npy(path: Path) -> Any:
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError):
        array = None
    if not isinstance(array, np.ndarray):
        raise InputError(f"{path} is cut short, pickled or no .npy file; save it with numpy.save")
    return array


def open_activations(name: str, layer: int | None) -> tuple[Any, Path | None]:
    """The array and, for activations that we stored, the folder with its row index."""
    path, tensor = Path(name), None
    if not path.exists() and ".safetensors:" in name:
        stem, _, tensor = name.partition(".safetensors:")
        path = Path(f"{stem}.safetensors")
    if not path.exists():
        raise InputError(f"{path} does not exist; check the path")
    if path.is_dir():
        layers = stored_layers(path)
        if not layers or layer not in (None, *layers):
            raise InputError(f"{path} has the stored layers {layers}; name one with --layer")
        path = layer_file(path, layers[-1] if layer is None else layer)
    if path.suffix.lower() == ".safetensors":
        return _safetensor(path, tensor), None
    indexed = path.name.startswith("layer_") and (path.parent / INDEX).exists()
    return load_npy(path), path.parent if indexed else None


def _safetensor(path: Path, name: str | None) -> Any:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "numpy") as file:
            names = list(file.keys())
    except SafetensorError as error:
        raise InputError(f"{path} is damaged or cut short ({error}); save it again") from None
    if name not in names and (name or len(names) != 1):
        raise InputError(f"{path} holds {', '.join(names[:20])}; name one as {path}:NAME")
    name = name or names[0]
    with path.open("rb") as raw:
        size = int.from_bytes(raw.read(8), "little")
        entry = json.loads(raw.read(size))[name]
    kind, bits = entry["dtype"][0], entry["dtype"][1:]
    if kind in "FIU" and bits in ("8", "16", "32", "64") and all(entry["shape"]):
        offset = 8 + size + entry["data_offsets"][0]
        return np.memmap(
            path, f"<{kind.lower()}{int(bits) // 8}", "r", offset, tuple(entry["shape"])
        )
    with safe_open(path, "pt") as file:  # types that NumPy lacks, such as bf16
        return file.get_tensor(name)
