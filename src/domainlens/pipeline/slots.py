"""Dividing this machine's cores and GPUs among jobs."""

import os
import shutil
import subprocess

import psutil

from domainlens.params import Launcher

THREAD_SETTINGS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
SLURM_JOBS = 16


def _cores() -> int:
    physical = psutil.cpu_count(logical=False) or os.cpu_count() or 1
    return (
        min(physical, len(os.sched_getaffinity(0)))
        if hasattr(os, "sched_getaffinity")
        else physical
    )


def _gpus() -> list[str]:
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [gpu for gpu in visible.split(",") if gpu and gpu != "-1"]
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    done = subprocess.run(query, capture_output=True, text=True, check=False)
    return [] if done.returncode else done.stdout.split()


def slots(launcher: Launcher, jobs: int | None) -> list[dict[str, str]]:
    """The environment of each job. More jobs than GPUs share them, which suits small models."""
    if launcher.kind == "slurm":
        return [{} for _ in range(jobs or SLURM_JOBS)]
    gpus, processes = _gpus(), launcher.processes if launcher.kind == "accelerate" else 1
    jobs = jobs or max(1, (len(gpus) or _cores()) // processes)
    threads = dict.fromkeys(THREAD_SETTINGS, str(max(1, _cores() // (jobs * processes))))
    if not gpus:
        return [threads] * jobs
    shares = (
        [gpus[(job * processes + n) % len(gpus)] for n in range(processes)] for job in range(jobs)
    )
    return [threads | {"CUDA_VISIBLE_DEVICES": ",".join(share)} for share in shares]
