"""Remotes, servers, experiments and repositories outside this checkout."""

import csv
import os
import shutil
import signal
import socket
import time
import zipfile

import pytest
import requests
from helpers import ROOT, Study, command

from domainlens.corpora.readers.synthetic import synthetic_documents
from domainlens.params import load_params

NAMES = ["Home & Kitchen", "<img src=x onerror=alert(1)> $(touch no) $\\x{$", "007"]


@pytest.fixture
def server(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    (tmp_path / "server").mkdir()
    place = Study(tmp_path / "server")
    place.environment["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    with (place / "log").open("w") as log:
        options = ("--host", "127.0.0.1", "--port", port, "--workers", 1)
        process = place.start("mlflow", "server", *options, stdout=log, start_new_session=True)
    try:
        for _ in range(600):
            try:
                requests.get(f"http://127.0.0.1:{port}/health", timeout=60)
                break
            except requests.ConnectionError:
                time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_push_pull_and_a_server(study, server, tmp_path):
    study.run("dvc", "remote", "add", "--default", "team", tmp_path / "remote")
    study.commit()
    study.run("dvc", "push")
    study.run("git", "clone", "--quiet", ".", tmp_path / "clone")
    clone = Study(tmp_path / "clone")
    clone.environment["MLFLOW_TRACKING_URI"] = server
    clone.run("dvc", "pull")
    assert clone.repro() == ["sync"]
    assert "0 runs added" in clone.run("domainlens", "sync")
    assert len(clone.runs()) == len(study.runs())
    assert not (clone / "mlflow.db").exists()
    (run,) = clone.runs(kind="study")
    clone.run("domainlens", "diff", run.info.run_id, "HEAD")


def test_experiments_are_logged(study):
    study.run("dvc", "exp", "run", "--queue", "--name", "queued", "-S", "structure.probes.epochs=1")
    # The queued experiment must run its snapshot, not the workspace.
    code = study / "src/domainlens/studies/structure/probes.py"
    original = code.read_text()
    code.write_text("raise RuntimeError")
    study.run("dvc", "exp", "run", "--run-all")
    code.write_text(original)
    study.run("dvc", "exp", "run", "--name", "direct", "-S", "structure.probes.epochs=3")
    runs = study.runs(kind="study", study="structure")
    found = {run.data.params["probes.epochs"]: run.data.tags.get("dvc.experiment") for run in runs}
    assert found == {"2": None, "1": "queued", "3": "direct"}
    assert "structure.probes.epochs  1       3" in study.run(
        "domainlens", "diff", "queued", "direct"
    )


def write_corpus(path, count=150):
    with path.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["Category", "Review Text"])
        # The last two domains share one vocabulary, so that neither has specific words.
        for number, (name, topic) in enumerate(zip(NAMES, "abb", strict=True)):
            documents = synthetic_documents(topic, 3 * count, 5)[number::3]
            rows.writerows([name, " ".join(w for s in d for w, _ in s)] for d in documents)


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """A study of a user's corpus, made by a wheel that is unpacked outside the checkout."""
    base = Study(tmp_path_factory.mktemp("own"))
    base.run("pip", "wheel", "--quiet", "--no-deps", "--no-build-isolation", ROOT)
    zipfile.ZipFile(next(base.folder.glob("*.whl"))).extractall(base / "site")
    write_corpus(base / "my reviews.csv")
    study = Study(base / "study")
    for place in (base, study):
        place.environment["PYTHONPATH"] = str(base / "site")
    base.run("domainlens", "init", "study", "--preset", "smoke", "--corpus", "my reviews.csv")
    study.set({"domains.words.max_elsewhere": 0, "domains.words.min_documents": 8})
    study.set({"domains.controls.other_seed.capacities": []})
    study.run("domainlens", "run", "--no-estimate", "domains")
    return study


def test_a_users_corpus_gets_its_report(own):
    assert (own / "dvc.yaml").read_bytes() == (ROOT / "dvc.yaml").read_bytes()
    assert {
        d.label for d in load_params(own / "params.yaml").domains.corpus.domains.values()
    } == set(NAMES)
    specific = own.table("domains/scores").query("domain == 'd_007' and subset == 'specific'")
    assert len(specific)
    assert specific["score"].isna().all()
    assert specific["note"].notna().all()
    assert "<img src=x" not in (own / "reports/domains/index.html").read_text()
    assert not list(own.folder.rglob("no"))


def test_pages_open_in_a_browser(own, built):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        page, problems = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.on("console", problems.append)
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or problems.append(r))
        page.goto((own / "reports/domains/index.html").as_uri())
        assert all(name in page.inner_text("body") for name in NAMES)
        page.goto((built / "reports/index.html").as_uri())
        assert page.locator("h2").first.inner_text().startswith("Verdicts")
        assert page.locator(".verdict").count() == 21
        widths = page.eval_on_selector_all("img", "images => images.map(i => i.naturalWidth)")
        assert len(widths) == len(list(built.folder.glob("reports/*/figures/*.pdf")))
        assert min(widths) > 500
        page.click("text=What changed")
        assert page.title() == "domainlens: What changed"
        assert not problems


def test_an_upgrade_and_an_edited_corpus_rerun_what_depends_on_them(own):
    package = "../site/domainlens"
    own.edit(f"{package}/reporting/drawing.py")
    assert own.repro("domains") == ["src/dvc.yaml:code", "domains"]
    own.edit(f"{package}/training/engine/loop.py")
    own.repro("src/dvc.yaml")
    stale = own.run("dvc", "status", "domains", "--with-deps")
    assert "train_mixed" in stale
    assert "download" not in stale
    write_corpus(own / "../my reviews.csv", 151)
    assert "download" in own.repro("download")


def test_a_small_corpus_gets_more_epochs(tmp_path):
    write_corpus(tmp_path / "reviews.csv", 450)
    command("init", tmp_path / "study", "--corpus", tmp_path / "reviews.csv")
    study = load_params(tmp_path / "study/params.yaml").domains
    assert (study.data_sizes["more"], study.training.epochs) == (315, 30)
    assert study.training.first_lengths == [4] * 12 + [8] * 6
    assert study.training.checkpoints == [0, 3, 6, 12, 21, 30]


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "params.yaml").write_text("mine")
    with pytest.raises(ValueError, match=r"already has params\.yaml"):
        command("init", tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
