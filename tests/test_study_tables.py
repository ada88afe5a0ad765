import json
from pathlib import Path

import pytest
from helpers import Study

import domainlens as dl

FILES = {
    "scores.csv": "domain,epoch,layer,score,kept_a\n"
    "007,16,0,0.5,3\n007,4,0,0.6,\n007,best,0,0.7,3\n",
    "losses.csv": "model,epoch,val_loss,best\nmixed,16,1.5,True\nmixed,4,2.5,False\n",
    "test_losses.csv": "model,test_loss\nmixed,1.6\n",
    "claims.json": json.dumps([{"id": "D1", "parts": []}, {"id": "D2", "new": "<b>"}]),
    "runs.json": "{}",
    "metrics.json": "{}",
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "reports/domains").mkdir(parents=True)
    for name, text in FILES.items():
        (tmp_path / "reports/domains" / name).write_text(text)
    return tmp_path


def test_tables_have_their_types(folder):
    start, found = Path.cwd(), dl.load(folder)
    scores = found.domains.scores.sort_values("epoch")
    assert scores["score"].tolist() == [0.6, 0.5, 0.7]
    assert scores["best"].tolist() == [False, False, True]
    assert (scores["domain"][0], scores["kept_a"].dtype) == ("007", "Int64")
    assert found["domains"].losses.query("best")["epoch"].tolist() == [16]
    assert list(found.domains.claims) == ["id", "parts", "new"]
    assert "&lt;b&gt;" in found._repr_html_()
    assert Path.cwd() == start
    with pytest.raises(AttributeError, match="only of domains"):
        _ = found.structure


def test_a_commit_gives_its_own_tables(folder):
    study = Study(folder)
    study.run("git", "init", "--quiet")
    study.commit()
    (folder / "reports/domains/test_losses.csv").write_text("model,test_loss\nmixed,1.1\n")
    losses = [
        dl.load(folder, rev=rev).domains.test_losses["test_loss"][0] for rev in ("HEAD", None)
    ]
    assert losses == [1.6, 1.1]
    for arguments, cause in [
        ((folder, "absent"), "no git revision"),
        ((folder / "reports",), "no results"),
        ((folder / "absent",), "no folder"),
    ]:
        with pytest.raises(ValueError, match=cause):
            dl.load(*arguments)
