"""Remotes, servers, experiments and repositories outside this checkout."""

import csv
import os
import signal
import socket
import time
import zipfile

import pytest
import requests
from helpers import ROOT, Study, command, tagged
from mlflow.entities import ViewType

from domainlens.corpora.readers.synthetic import synthetic_documents
from domainlens.params import load_params
from domainlens.pipeline.definition import with_studies

NAMES = ["Home & Kitchen", "<img src=x onerror=alert(1)> $(touch no) $\\x{$", "007"]
SECRET = "zyzzogeton"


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


def test_experiments_are_logged(study):
    study.run("dvc", "exp", "run", "--queue", "--name", "queued", "-S", "structure.probes.epochs=1")
    # The queued experiment must run its snapshot, not the workspace.
    code = study / "src/domainlens/studies/structure/measuring/probes.py"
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
            texts = [" ".join(word for s in document for word, _ in s) for document in documents]
            rows.writerows([name, text if number else f"{SECRET} {text}"] for text in texts)


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """A study of a user's corpus, made by a wheel that is unpacked outside the checkout."""
    base = Study(tmp_path_factory.mktemp("own"))
    base.run("pip", "wheel", "--quiet", "--no-deps", "--no-build-isolation", ROOT)
    zipfile.ZipFile(next(base.folder.glob("*.whl"))).extractall(base / "site")
    study = Study(base / "study")
    study.folder.mkdir()
    write_corpus(study / "my reviews.csv")
    study.environment["PYTHONPATH"] = str(base / "site")
    study.run("domainlens", "init", ".", "--preset", "smoke", "--corpus", "my reviews.csv")
    study.set({"domains.words.max_elsewhere": 0, "domains.words.min_documents": 8})
    study.set({"domains.controls.other_seed.capacities": []})
    study.run("domainlens", "run", "--no-estimate")
    return study


def test_a_users_corpus_gets_its_report(own):
    studies = load_params(own / "params.yaml").studies
    assert (own / "dvc.yaml").read_text() == with_studies((ROOT / "dvc.yaml").read_text(), studies)
    assert {domain.label for domain in studies["domains"].corpus.domains.values()} == set(NAMES)
    specific = own.table("domains/scores").query("domain == 'd_007' and subset == 'specific'")
    assert len(specific)
    assert specific["score"].isna().all()
    assert specific["note"].notna().all()
    assert "<img src=x" not in (own / "reports/domains/index.html").read_text()
    assert not list(own.folder.rglob("no"))


def test_two_studies_and_a_clone_share_a_server_and_no_corpus(own, study, server, tmp_path):
    ours = own.copy(tmp_path / "ours")
    for place in (ours, study):
        place.environment["MLFLOW_TRACKING_URI"] = server
    ours.run("dvc", "remote", "add", "--default", "team", tmp_path / "remote")
    ours.commit()
    ours.run("dvc", "push")
    clone = ours.git_clone(tmp_path / "clone")
    clone.run("dvc", "pull")
    assert (clone / "my reviews.csv").read_bytes() == (ours / "my reviews.csv").read_bytes()

    def current(place, tag):
        runs = place.runs()
        assert tagged(runs, tag) <= tagged(runs, "domainlens.current")
        return tagged(runs, tag)

    tags = {place: place.sync().tag for place in (ours, study)}
    (only_line,) = clone.run("domainlens", "run").strip().splitlines()
    assert only_line.startswith("sync: ")
    assert " 0 runs added" in only_line
    tags[clone] = clone.sync().tag
    first = {place: current(place, tag) for place, tag in tags.items()}
    assert first[ours] == first[clone] == {run.info.run_id for run in ours.runs()}
    assert len(first[study]) == len(study.runs())
    assert first[study].isdisjoint(first[ours])
    client = ours.client()
    for run in first[ours] | first[study]:
        client.set_tag(run, "note", "keep")

    # The clone scores anew, and the other study trains anew.
    clone.set({"domains.scores.keep": 0.8})
    clone.run("domainlens", "run", "--no-estimate")
    study.set({"domains.training.learning_rate": 0.03})
    study.run("domainlens", "run", "--no-estimate", "train_mixed")
    for place in 2 * [ours, clone, study]:
        assert place.sync().added == 0
    assert current(ours, tags[ours]) == first[ours]
    for place in (clone, study):
        now = current(place, tags[place])
        assert len(now) == len(first[place])
        assert now != first[place]
        assert tagged(place.runs(), "note", "keep") == first[place]
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    assert not client.search_runs(experiments, run_view_type=ViewType.DELETED_ONLY)
    assert not (clone / "mlflow.db").exists()
    (run,) = study.runs(kind="study")
    study.run("domainlens", "diff", run.info.run_id, "HEAD")

    assert SECRET in (clone / "reports/domains/details/words.csv").read_text()
    clone.commit()
    history = clone.run("git", "log", "--all", "--patch", "--text")
    stored = [file.read_bytes() for file in (tmp_path / "server").rglob("*") if file.is_file()]
    for private in (SECRET, str(own.folder), str(ours.folder)):
        assert private not in history
        assert not any(private.encode() in content for content in stored)


def test_names_stay_text_in_a_browser(own, browser):
    page = browser.open(own / "reports/domains/index.html")
    assert all(name in page.inner_text("body") for name in NAMES)
    explorer = page.locator(".explorer").first
    explorer.locator("select[name=Across]").select_option("Domain")
    assert set(explorer.locator("td:nth-child(2)").all_inner_texts()) == set(NAMES)
    assert not page.locator("img[src=x]").count()


def test_an_upgrade_and_an_edited_corpus_rerun_what_depends_on_them(own):
    package = "../site/domainlens"
    own.edit(f"{package}/reporting/drawing.py")
    assert own.repro("domains") == ["src/dvc.yaml:code", "domains"]
    own.edit(f"{package}/training/loop.py")
    own.repro("src/dvc.yaml")
    stale = own.run("dvc", "status", "domains", "--with-deps")
    assert "train_mixed" in stale
    assert "download" not in stale
    write_corpus(own / "my reviews.csv", 151)
    assert "download" in own.repro("download")


def test_a_small_corpus_gets_smaller_data_sizes(tmp_path):
    write_corpus(tmp_path / "reviews.csv", 450)
    command("init", tmp_path / "study", "--corpus", tmp_path / "reviews.csv")
    study = load_params(tmp_path / "study/params.yaml").studies["domains"]
    assert study.data_sizes["more"] == 450 - study.split.validation - study.split.test


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "params.yaml").write_text("mine")
    with pytest.raises(ValueError, match=r"already has params\.yaml"):
        command("init", tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
