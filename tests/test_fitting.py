"""`corpus` and `init` on a user's corpus, and the same account in the study's tables."""

from types import SimpleNamespace

import pytest
from helpers import command, command_json, smoke

from domainlens.corpora.readers.synthetic import synthetic_documents
from domainlens.corpora.settings import Columns
from domainlens.params import check_params, load_params
from domainlens.studies.domains import data, tokenizing
from domainlens.studies.domains.fitting import fit_to_corpus
from domainlens.studies.domains.judging.corpus import corpus_tables


def write_domains(folder, sizes, sentences=3):
    folder.mkdir()
    for name, size in sizes.items():
        documents = synthetic_documents(name, size, sentences)
        lines = (" ".join(word for s in document for word, _ in s) for document in documents)
        (folder / f"{name}.txt").write_text("\n".join(lines))
    return folder


def fitted(here, changes=None):
    values = smoke(changes)
    fit_to_corpus(here / "corpus", here, Columns(), values)
    return check_params(values).studies["domains"]


def prepared_tables(study):
    for stage in (data.download, data.split, tokenizing.tokenizer, data.encode):
        stage(SimpleNamespace(settings=study))
    return corpus_tables(study)


def init(here, *options):
    said = command("init", here / "study", "--preset", "smoke", "--corpus", "corpus", *options)
    return said, load_params(here / "study/params.yaml").studies


def test_corpus_init_and_the_report_give_one_account(here):
    corpus = write_domains(here / "corpus", {"a": 200, "b": 200, "c": 200, "tiny": 31})
    (corpus / "slides.pdf").write_text("?")
    first = (corpus / "a.txt").read_text().splitlines()[0]
    with (corpus / "b.txt").open("a") as file:
        file.write(f"\n{first.upper()}\n\n{first.upper()}\n")
    described = command("corpus", "corpus", "--preset", "smoke")
    said, studies = init(here)
    account = said[: said.index("of the text.")]
    assert described.startswith(account)
    assert list(studies) == ["domains"]
    assert list(studies["domains"].corpus.domains) == ["a", "b", "c"]
    assert studies["domains"].data_sizes == {"less": 100}

    tables = prepared_tables(fitted(here))
    assert list(tables["reading"]["text"]) == [
        "Read one document per line, with the domain from the name of the file or folder.",
        "Skipped files that are no corpus: 'slides.pdf'.",
        "Left out these domains, with their rows: 'tiny' (31).",
    ]
    assert "\n".join(tables["reading"]["text"]) in account
    expected = {"rows": 203, "empty": 1, "duplicate": 1, "documents": 201, "repeated": 1}
    shown = command_json("corpus", "corpus", "--preset", "smoke")["domains"]["b"]
    for counts in (shown, tables["corpus"].set_index("domain").loc["b"]):
        assert {name: counts[name] for name in expected} == expected


def test_the_user_chooses_the_domains(here):
    write_domains(here / "corpus", {"a, b": 200, "c": 200, "tiny": 31, "tinier": 5})
    for names, cause in (("c,d", "no row belongs to the domain 'd'"), ("c,tinier", "'tinier': 5")):
        with pytest.raises(ValueError, match=cause):
            init(here, "--domains", names)
    said, studies = init(here, "--domains", 'tiny, "a, b"')
    assert [d.label for d in studies["domains"].corpus.domains.values()] == ["tiny", "a, b"]
    assert "with their rows: 'c' (200), 'tinier' (5)" in said


def test_long_articles_are_used_and_a_cut_is_shown(here):
    write_domains(here / "corpus", {"a": 40, "b": 40}, sentences=60)
    study = fitted(here)
    assert prepared_tables(study)["corpus"]["cut_off"].max() < 0.05
    short = study.model_copy(update={"max_pieces": 48})
    assert prepared_tables(short)["corpus"]["cut_off"].between(0.85, 0.95).all()


@pytest.mark.parametrize(("steps", "epochs"), [(None, 9), (600, 3)])
def test_a_small_corpus_gets_more_epochs_unless_the_steps_are_set(here, steps, epochs):
    write_domains(here / "corpus", {"a": 50, "b": 50})
    study = fitted(here, {"domains.training.steps": steps})
    assert (study.data_sizes, study.training.epochs) == ({"less": 35}, epochs)


def test_the_vocabulary_has_room_for_a_large_script(here):
    (here / "corpus").mkdir()
    for name, first in (("山", 0x4E00), ("川", 0x6000)):
        lines = ("".join(chr(first + 10 * n + k) for k in range(10)) for n in range(40))
        (here / f"corpus/{name}.txt").write_text("\n".join(lines), encoding="utf-8")
    study = fitted(here)
    assert study.tokenizer.vocabulary > 800
    assert list(prepared_tables(study)["corpus"]["train"]) == [28, 28]
