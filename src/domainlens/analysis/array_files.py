"""Activation files. All but .npz files are mapped into memory and never read whole."""

import json
import pickle
import zipfile
import zlib
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from domainlens.analysis.measuring.activations import INDEX, layer_file, stored_layers
from domainlens.errors import InputError


def open_array(name: str) -> Any:
    """From `FILE`, or from `FILE:NAME` where a file holds several arrays."""
    path, wanted = Path(name), None
    for suffix in READERS:
        stem, found, rest = name.partition(f"{suffix}:")
        if found and not path.exists():
            path, wanted = Path(stem + suffix), rest
    if not path.exists():
        raise InputError(f"{path} does not exist; check the path")
    reader = READERS.get(path.suffix.lower())
    return reader(path, wanted) if reader else _npy(path)


def open_activations(name: str, layer: int | None) -> tuple[Any, Path | None]:
    """The array and, for activations that we stored, the folder with its row index."""
    path = Path(name)
    if path.is_dir():
        layers = stored_layers(path)
        if not layers or layer not in (None, *layers):
            raise InputError(f"{path} has the stored layers {layers}; name one with --layer")
        path = layer_file(path, layers[-1] if layer is None else layer)
    indexed = path.name.startswith("layer_") and (path.parent / INDEX).exists()
    return open_array(str(path)), path.parent if indexed else None


def _chosen(path: Path, names: Collection[str], wanted: str | None) -> str:
    if not names:
        raise InputError(f"{path} holds no arrays; save the activations again")
    if wanted not in names and (wanted or len(names) != 1):
        raise InputError(f"{path} holds {', '.join(list(names)[:20])}; name one as {path}:NAME")
    return wanted or next(iter(names))


def _npy(path: Path) -> Any:
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError, zipfile.BadZipFile):
        array = None
    if not isinstance(array, np.ndarray):
        raise InputError(f"{path} is cut short, pickled or no .npy file; save it with numpy.save")
    return array


def _npz(path: Path, wanted: str | None) -> Any:
    try:
        with path.open("rb") as raw, np.lib.npyio.NpzFile(raw, allow_pickle=False) as file:
            return file[_chosen(path, file.files, wanted)]
    except InputError:
        raise
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(
            f"{path} is cut short, pickled or no .npz file; save it with numpy.savez"
        ) from None


def _torch(path: Path, wanted: str | None) -> Any:
    import torch

    def tensors(value: Any, name: str) -> dict[str, Any]:
        """Tensors inside dicts and lists are named as in `hidden_states.3`."""
        if isinstance(value, list | tuple):
            value = dict(enumerate(value))
        if not isinstance(value, Mapping):
            return {name: value} if isinstance(value, torch.Tensor) else {}
        inner = (tensors(item, f"{name}.{key}".lstrip(".")) for key, item in value.items())
        return {key: tensor for found in inner for key, tensor in found.items()}

    try:
        saved = torch.load(path, "cpu", weights_only=True, mmap=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError):
        raise InputError(
            f"{path} is cut short or holds more than tensors, and no code in it is run; save a "
            "tensor, or a dict or list of them, with torch.save"
        ) from None
    found = tensors(saved, "")
    return found[_chosen(path, found, wanted)]


def _safetensors(path: Path, wanted: str | None) -> Any:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "numpy") as file:
            names = list(file.keys())
    except SafetensorError as error:
        raise InputError(f"{path} is damaged or cut short ({error}); save it again") from None
    name = _chosen(path, names, wanted)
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


READERS: dict[str, Callable[[Path, str | None], Any]] = {
    ".safetensors": _safetensors,
    ".npz": _npz,
    ".pt": _torch,
    ".pth": _torch,
}
