"""The NVIDIA GPUs that this process may use, as the driver tells them. It loads no torch."""

import os
import shutil
import subprocess

from domainlens.errors import InputError


def installed_gpus() -> list[str]:
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    done = subprocess.run(query, capture_output=True, text=True, check=False)
    return [] if done.returncode else done.stdout.split()


def visible_gpus() -> list[str]:
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return installed_gpus()
    return [gpu for gpu in map(str.strip, visible.split(",")) if gpu and gpu != "-1"]


def require_gpu_each(processes: int, gpus: int) -> None:
    """Without any GPU the processes run on the CPU, as many as are asked for."""
    if 0 < gpus < processes:
        raise InputError(
            f"launcher.processes is {processes}, but each needs a GPU of its own and there are "
            f"{gpus}; set it to {gpus} or less"
        )
