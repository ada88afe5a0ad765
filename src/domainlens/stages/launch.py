"""Hands a stage to Accelerate or Slurm. No command in dvc.yaml changes, so no stage goes stale."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from domainlens.errors import InputError
from domainlens.files import scratch, write_json
from domainlens.models.architectures.operations.gpus import require_gpu_each
from domainlens.params import Launcher
from domainlens.studies.study import Work

NO_CONFIGURATION = {
    "compute_environment": "LOCAL_MACHINE",
    "distributed_type": "MULTI_GPU",
    "gpu_ids": "all",
}


def launch(launcher: Launcher, work: Work) -> bool:
    """Run this very command under the launcher, unless it should run here."""
    launched = os.environ.get("DOMAINLENS_LAUNCHED")
    if "RANK" in os.environ or launched == "accelerate":
        return False
    training = work == "training"
    if launcher.kind == "slurm" and not launched and work != "light":
        _slurm(launcher)
    elif launcher.kind != "local" and training and launcher.processes > 1:
        _accelerate(launcher.processes, launcher.options if launcher.kind == "accelerate" else [])
    else:
        return False
    return True


def _slurm(launcher: Launcher) -> None:
    if not shutil.which("srun"):
        raise InputError("launcher.kind is slurm, but srun is not on PATH; use a login node")
    name = os.environ.get("DVC_STAGE", sys.argv[1])
    command = ["srun", "--ntasks=1", f"--job-name={name}", *launcher.options, sys.executable]
    _run(command, {"DOMAINLENS_LAUNCHED": "slurm"})


def _accelerate(processes: int, options: list[str]) -> None:
    import torch

    from domainlens.models.architectures.operations.devices import best_device

    require_gpu_each(processes, torch.cuda.device_count())
    command = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu"]
    command += ["--num_processes", str(processes), "--num_machines", "1"]
    command += ["--mixed_precision", "no", "--dynamo_backend", "no"]
    environment = {"DOMAINLENS_LAUNCHED": "accelerate", "DOMAINLENS_PROCESSES": str(processes)}
    if best_device().type == "cpu":
        environment["ACCELERATE_USE_CPU"] = "true"
    with tempfile.TemporaryDirectory(dir=scratch("rendezvous")) as folder:
        # Whatever `accelerate config` once saved, such as gpu_ids, would overrule the job's share.
        write_json(config := Path(folder, "config.json"), NO_CONFIGURATION)
        command += ["--config_file", str(config)]
        # On one machine the processes meet in files, since the usual port listens everywhere.
        command += ["--rdzv_backend", "c10d", "--rdzv_conf", "store_type=file"]
        environment |= {
            "DOMAINLENS_RENDEZVOUS": f"{folder}/store",
            "TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1",
            "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
            "NCCL_SOCKET_IFNAME": "lo",
        }
        _run([*command, "--no_python", *options, sys.executable], environment)


def _run(launcher: list[str], environment: dict[str, str]) -> None:
    if code := subprocess.call([*launcher, *sys.argv], env=os.environ | environment):
        raise InputError(f"the launched stage ended with status {code}; its output is above")
