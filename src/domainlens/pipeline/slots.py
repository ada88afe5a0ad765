"""Dividing this machine's cores and GPUs among jobs."""

import os

import psutil

from domainlens.models.architectures.operations.gpus import require_gpu_each, visible_gpus
from domainlens.params import Launcher

THREAD_SETTINGS = [f"{library}_NUM_THREADS" for library in ("OMP", "MKL", "OPENBLAS", "RAYON")]
SLURM_JOBS = 16


def _cores() -> int:
    physical = psutil.cpu_count(logical=False) or os.cpu_count() or 1
    return (
        min(physical, len(os.sched_getaffinity(0)))
        if hasattr(os, "sched_getaffinity")
        else physical
    )


def _threads_asked_for() -> int | None:
    given = (os.environ.get(name, "").partition(",")[0] for name in THREAD_SETTINGS)
    return next((int(text) for text in given if text.isdecimal() and int(text)), None)


def slots(launcher: Launcher, jobs: int | None) -> list[dict[str, str]]:
    """The environment of each job. More jobs than GPUs share them, which suits small models."""
    if launcher.kind == "slurm":
        return [{} for _ in range(jobs or SLURM_JOBS)]
    gpus, processes = visible_gpus(), launcher.processes if launcher.kind == "accelerate" else 1
    require_gpu_each(processes, len(gpus))
    asked = _threads_asked_for()
    jobs = jobs or max(1, (len(gpus) or _cores() // (asked or 1)) // processes)
    each = str(asked or max(1, _cores() // (jobs * processes)))
    threads = {name: os.environ.get(name) or each for name in THREAD_SETTINGS}
    if not gpus:
        return [threads] * jobs
    shares = (
        [gpus[(job * processes + n) % len(gpus)] for n in range(processes)] for job in range(jobs)
    )
    return [threads | {"CUDA_VISIBLE_DEVICES": ",".join(share)} for share in shares]
