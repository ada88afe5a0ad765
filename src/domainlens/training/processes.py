"""Joining the processes that train one model."""

import os

import torch
import torch.utils.deterministic
from accelerate import Accelerator, DistributedDataParallelKwargs

from domainlens.errors import InputError
from domainlens.models.architectures.operations.devices import best_device
from domainlens.training.loop import Worker


def start_accelerator(unused_weights: bool = False) -> Accelerator:
    """`unused_weights` allows for a stock class, in which some may get no gradient."""
    expected = int(os.environ.get("DOMAINLENS_PROCESSES") or os.environ.get("WORLD_SIZE", "1"))
    on_gpu = best_device().type == "cuda"
    if on_gpu:
        use_deterministic_kernels()
    store = os.environ.get("DOMAINLENS_RENDEZVOUS")
    if store and "RANK" in os.environ and not torch.distributed.is_initialized():
        # Processes on one machine meet in a file, so that no port is open to the network.
        torch.distributed.init_process_group(
            "nccl" if on_gpu else "gloo",
            init_method=f"file://{store}",
            rank=int(os.environ["RANK"]),
            world_size=int(os.environ["WORLD_SIZE"]),
        )
    # The tasks cast for themselves, which is cheaper than autocast.
    accelerator = Accelerator(
        cpu=not on_gpu,
        mixed_precision="no",
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=unused_weights)],
    )
    if accelerator.num_processes != expected:
        raise InputError(
            f"{expected} training processes were asked for, but {accelerator.num_processes} "
            "joined; check the launcher's options"
        )
    return accelerator


def use_deterministic_kernels() -> None:
    """By default a GPU adds gradients in any order, and a resumed run would drift away."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True)
    # We read no memory that we have not written, and filling it costs a pass.
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]


def worker_of(accelerator: Accelerator) -> Worker:
    return Worker(accelerator.device, accelerator.process_index, accelerator.num_processes)
