import os
import shutil
import subprocess

import pytest
from helpers import ROOT


def test_the_grid_runs_through_slurm(study):
    if not shutil.which("slurmd") or os.geteuid() or subprocess.call(["unshare", "--net", "true"]):
        pytest.skip("needs Slurm, root and network namespaces")
    study.set({"launcher.kind": "slurm"})
    assert study.repro() == ["sync"]
    study.set({"domains.seeds.s1.order": 7})
    run = ("timeout", 400, "domainlens", "run", "--jobs", 2)
    study.run("unshare", "--net", "--uts", "sh", ROOT / "tests/slurm.sh", *run)
    jobs = (study / "slurm-jobs.log").read_text()
    assert jobs.count("Name=train_") == 4
    assert jobs.count("JobState=COMPLETED") == 7
    assert study.repro() == ["sync"]
