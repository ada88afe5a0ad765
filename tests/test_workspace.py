"""Outputs and a user's own files are what the lock file says."""

import os
import shutil
import stat
from pathlib import Path

import pytest
from helpers import ENVIRONMENT, Study, command

from domainlens.corpora.readers.synthetic import synthetic_documents
from domainlens.params import load_params
from domainlens.pipeline.copies import refresh_copy, start_copy

CELL = "models/domains/small/less/s1"
NEW_LINE = "a line that the corpus did not have"


def linked_corpus(corpus, elsewhere):
    """Two domains, of which `beta` is a link. Returns the file behind it."""
    for name, folder in (("Alpha", corpus / "Alpha"), ("Beta", elsewhere)):
        folder.mkdir(parents=True)
        documents = synthetic_documents(name, 60, 5)
        lines = (" ".join(word for s in document for word, _ in s) for document in documents)
        (folder / "all.txt").write_text("\n".join(lines) + "\n")
    (corpus / "Beta").symlink_to(elsewhere)
    return elsewhere / "all.txt"


def append(file):
    file.write_text(f"{file.read_text()}{NEW_LINE}\n")


def test_an_edit_behind_a_link_reruns_what_reads_it(tmp_path):
    study = Study.clone(tmp_path / "study", {"domains.corpus.source": "files"})
    behind = linked_corpus(study / "data/corpus", tmp_path / "elsewhere")
    study.repro("download")
    append(behind)
    assert study.repro("download") == ["download"]
    assert NEW_LINE in (study / "data/domains/raw/beta.json").read_text()
    assert study.repro("download") == []


def test_a_corpus_from_elsewhere_is_copied_followed_and_cloned(tmp_path, monkeypatch):
    behind = linked_corpus(tmp_path / "my corpus", tmp_path / "elsewhere")
    monkeypatch.chdir(tmp_path)
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    command("init", "study", "--preset", "smoke", "--corpus", "my corpus")
    study = Study(tmp_path / "study")
    corpus = load_params(study / "params.yaml").studies["domains"].corpus
    assert corpus.path == "data/corpus/my corpus"
    study.repro("download")
    append(behind)
    assert "download" in study.repro("download")
    assert NEW_LINE in (study / "data/domains/raw/beta.json").read_text()

    study.run("dvc", "remote", "add", "--default", "team", "../remote")
    study.commit()
    study.run("dvc", "push")
    for private in (NEW_LINE, tmp_path):
        study.run("git", "grep", "--quiet", private, fails=True)
    clone = study.git_clone(tmp_path / "clone")
    assert "`dvc pull`" in clone.run("domainlens", "run", fails=True)
    clone.run("dvc", "pull", "--with-deps", "download")
    assert "download" not in clone.repro("download")


def test_a_copy_loses_no_edit(here):
    original, copy = here / "original", Path("copy")
    original.mkdir()
    for name in "abc":
        (original / name).write_text("first")
    start_copy(original, copy)
    for name in "ab":
        (copy / name).write_text("edited in the copy")
    (original / "b").write_text("edited in the original")
    (original / "c").unlink()
    for _ in range(2):
        refresh_copy(copy)
        found = {file.name: file.read_text() for file in copy.iterdir()}
        assert found == {"a": "edited in the copy", "b": "edited in the original"}
        shutil.rmtree(original, ignore_errors=True)
    (kept,) = here.glob(".domainlens/retired/*/copy/b")
    assert kept.read_text() == "edited in the copy"


def test_run_versions_a_corpus_that_was_put_in_by_hand_and_clears_a_renamed_domain(study, tmp_path):
    linked_corpus(tmp_path / "corpus", tmp_path / "elsewhere")
    shutil.copytree(tmp_path / "corpus", study / "data/corpus", dirs_exist_ok=True)
    study.set({"domains.corpus.source": "files", "domains.corpus.domains.beta": ...})
    study.set({"domains.corpus.domains.second": {"label": "Beta"}})
    study.run("domainlens", "run", "download")
    assert not (study / CELL / "control_beta").exists()
    assert (study / CELL / "control_alpha").exists()
    assert list(study.folder.glob(f".domainlens/retired/*/{CELL}/control_beta/run.json"))
    study.commit()
    assert study.run("git", "ls-files", "data/corpus*").split() == ["data/corpus.dvc"]

    shutil.rmtree(study / "data/corpus")
    assert "data/corpus, which is missing" in study.run("domainlens", "run", fails=True)
    assert (study / "data/domains/raw/second.json").exists()


def test_saving_over_a_restored_output_spares_the_cache(study):
    weights = study / CELL / "mixed/best/model.safetensors"
    trained = weights.read_bytes()
    shutil.rmtree(study / CELL / "mixed")
    study.run("dvc", "checkout", "train_mixed")
    weights.write_bytes(b"saved over")
    study.repro("--single-item", "train_mixed")
    assert weights.read_bytes() == trained


@pytest.mark.parametrize("stage", [("encode",), ("train_mixed", "small", "less", "s1")])
def test_the_umask_holds_for_safetensors(study, stage):
    study.environment["DOMAINLENS_SYNC_FOLLOWS"] = "1"
    for file in study.folder.rglob("*.safetensors"):
        os.utime(file, (0, 0))
    process = study.start("python", "src/domainlens/stages", *stage, umask=0o007)
    output = process.communicate()[0]
    assert not process.returncode, output
    found = (file.stat() for file in study.folder.rglob("*.safetensors"))
    assert {stat.S_IMODE(status.st_mode) for status in found if status.st_mtime} == {0o660}
