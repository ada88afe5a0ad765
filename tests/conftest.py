import os
import shutil

import pytest
from browsing import Browser
from filelock import FileLock
from helpers import ROOT, Study
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "HF_HUB_DISABLE_TELEMETRY": "1"}
for name in ("MLFLOW_TRACKING_URI", "DVC_ROOT", "DOMAINLENS_SYNC_FOLLOWS"):
    os.environ.pop(name, None)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or hundreds of stages each compile the source


@pytest.fixture
def shared():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference corpora in ../shared are missing")
    return folder


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def built(tmp_path_factory, worker_id):
    """A clone with the smoke preset, built and committed once for all workers. Do not change it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "built"
    with FileLock(f"{folder}.lock"):
        if not (folder / "reports/diff.html").exists():
            shutil.rmtree(folder, ignore_errors=True)
            study = Study.clone(folder)
            study.run("domainlens", "run", "--jobs", "2", "--no-estimate")
            study.commit()
    return Study(folder)


@pytest.fixture
def study(built, tmp_path):
    """A copy of the built study, which to MLflow is a repository that has moved."""
    return built.copy(tmp_path / "study")


@pytest.fixture
def browser():
    """Fails the test if a page logs an error or asks for anything beyond this machine."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        opened = Browser(playwright.chromium.launch(executable_path=chromium))
        yield opened
    assert not opened.problems
