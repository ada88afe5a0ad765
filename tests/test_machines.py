"""Other machines. What this one lacks is a shell script or one answer of PyTorch's."""

import os
import shutil
import subprocess
import sys

import pytest
import torch
from helpers import ROOT, script

from domainlens.errors import InputError, short_errors
from domainlens.models.architectures.operations.devices import best_device
from domainlens.params import Launcher
from domainlens.pipeline.plan import Plan
from domainlens.pipeline.slots import THREAD_SETTINGS, slots

LOCAL = Launcher(kind="local", processes=1, options=[])
without_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="PyTorch finds a GPU here")


@pytest.fixture
def two_gpus(tmp_path, monkeypatch):
    script(tmp_path / "bin/nvidia-smi", "echo GPU-a; echo GPU-b")
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    best_device.cache_clear()
    yield
    best_device.cache_clear()


def python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert not done.returncode, done.stderr
    return done.stdout.split()


def test_no_job_gets_one_gpu_twice(two_gpus):
    def shares(processes, jobs):
        launcher = Launcher(kind="accelerate", processes=processes, options=[])
        return [slot["CUDA_VISIBLE_DEVICES"] for slot in slots(launcher, jobs)]

    assert shares(1, 3) == ["GPU-a", "GPU-b", "GPU-a"]
    assert shares(2, None) == ["GPU-a,GPU-b"]
    with pytest.raises(InputError, match=r"launcher\.processes is 4.*set it to 2 or less"):
        shares(4, None)


@without_gpu
def test_a_gpu_that_pytorch_cannot_use_stops_the_work(two_gpus, monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    with pytest.raises(InputError, match="update the NVIDIA driver"):
        best_device()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert best_device().type == "cpu"


@without_gpu
def test_apple_silicon_trains_on_its_cpu():
    chosen = python(
        "import torch\n"
        "torch.backends.mps.is_available = torch.backends.mps.is_built = lambda: True\n"
        "from accelerate.utils import is_mps_available\n"
        "from domainlens.training.processes import start_accelerator\n"
        "print(is_mps_available(), start_accelerator().device)"
    )
    assert chosen == ["True", "cpu"]


def test_training_on_a_gpu_asks_for_deterministic_kernels():
    """Without a GPU this shows only that PyTorch takes the settings and trains under them."""
    found = python(
        "import os, torch\n"
        "from domainlens.training import processes\n"
        "device = processes.start_accelerator().device\n"
        "if device.type == 'cpu': processes.use_deterministic_kernels()\n"
        "layer = torch.nn.LSTM(4, 4).to(device)\n"
        "layer(torch.ones(3, 4, device=device))[0].sum().backward()\n"
        "print(torch.are_deterministic_algorithms_enabled(), os.environ['CUBLAS_WORKSPACE_CONFIG'])"
    )
    assert found == ["True", ":4096:8"]


def test_a_thread_limit_is_respected(monkeypatch):
    for name in THREAD_SETTINGS:
        monkeypatch.delenv(name, raising=False)
    for limit in ("1", "64"):
        monkeypatch.setenv("OMP_NUM_THREADS", limit)
        (slot,) = slots(LOCAL, 1)
        assert {slot[name] for name in THREAD_SETTINGS} == {limit}


def test_a_model_too_wide_for_memory_is_one_line():
    with pytest.raises(SystemExit, match=r"^error: memory ran out; lower"), short_errors():
        torch.empty(2**28, 2**28)


def test_short_stages_share_a_job_and_long_ones_do_not():
    seconds = {"long": 4000.0, "longer": 5000.0} | {f"short{n}": 10.0 for n in range(16)}
    plan = Plan({name: set() for name in seconds}, {name: ["new"] for name in seconds}, [])
    plan.take_estimate(seconds)
    batches = list(iter(lambda: plan.next_stages(jobs=2), []))
    assert batches[:2] == [["longer"], ["long"]]
    assert [len(batch) for batch in batches[2:]] == [4, 3, 2, 1, 1, 1, 1, 1, 1, 1]


def test_make_names_an_old_python_and_replaces_its_environment(tmp_path):
    if not shutil.which("make"):
        pytest.skip("make is not on PATH")
    shutil.copyfile(ROOT / "Makefile", tmp_path / "Makefile")
    for name in ("requirements.txt", "pyproject.toml"):
        (tmp_path / name).touch()
    older = "import sys; sys.version_info = (3, 10, 0); exec(sys.argv[1])"
    old = script(tmp_path / "python3.10", f'exec "{sys.executable}" -c "{older}" "$2"')

    def make(interpreter):
        command = ["make", "--dry-run", "--no-print-directory", f"PYTHON={interpreter}", "repro"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        return done.stdout + done.stderr

    (line,) = make(old).splitlines()
    assert "older than 3.11; name another" in line
    (tmp_path / ".venv/bin").mkdir(parents=True)
    shutil.copy(old, tmp_path / ".venv/bin/python")
    assert "venv --clear .venv" in make(sys.executable)
    script(tmp_path / ".venv/bin/python", f'exec "{sys.executable}" "$@"')
    assert "venv --clear" not in make(sys.executable)
    (tmp_path / ".venv/installed").touch()
    assert "pip install" not in make(sys.executable)
    (tmp_path / ".venv/bin/python").unlink()  # as after an upgrade of the system
    assert "venv --clear .venv" in make(sys.executable)
