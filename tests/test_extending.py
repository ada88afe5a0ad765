"""The examples of docs/extending.md, as they are written."""

import re

import numpy as np
import pytest
import simulations as simulated
from helpers import ROOT, Study

import domainlens as dl
from domainlens.analysis.measuring import measures
from domainlens.analysis.measuring.rows import score_row
from domainlens.studies.domains.judging import claims

MEASURE, CLAIM, *STUDY = re.findall(
    r"```\w+\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.DOTALL
)


def test_a_measure(monkeypatch):
    monkeypatch.setitem(measures.MEASURES, "classic_cka", None)  # and gone afterwards
    exec(MEASURE, vars(measures))
    x, y = np.random.default_rng(0).standard_normal((2, 50, 8))
    row = score_row(dl.Moments().update(x, y), "classic_cka", measures.Directions())
    assert row["score"] == pytest.approx(dl.cka(x, y, debiased=False).score)


def test_a_claim(monkeypatch):
    monkeypatch.setattr(claims, "CLAIMS", [])
    exec(CLAIM, vars(claims))
    tables = simulated.domain_tables(np.random.default_rng(0), {"D2": 0.2})
    assert simulated.judge_domains(tables)["D13"]["verdict"] == "supported"


def test_a_study_is_one_folder_and_its_stages(tmp_path):
    package, stages, definition, params = STUDY
    study = Study.clone(tmp_path, {"domains": ..., "structure": ...})
    study.environment["PYTHONPATH"] = str(study / "src")
    (study / "src/domainlens/studies/noise").mkdir()
    (study / "src/domainlens/studies/noise/__init__.py").write_text(package)
    (study / "src/domainlens/studies/noise/stages.py").write_text(stages)
    text = (study / "dvc.yaml").read_text()
    (study / "dvc.yaml").write_text(text.replace("\nstages:\n", f"\nstages:\n{definition}"))
    with (study / "params.yaml").open("a") as file:
        file.write(params)
    study.run("domainlens", "run", "noise")
    (claim,) = study.json("reports/noise/section.json")["claims"]
    assert claim["verdict"] == "supported"
    assert claim["effect"] == pytest.approx(1 / np.hypot(1, 0.5), abs=0.005)
    assert "Noise lowers the score" in (study / "reports/noise/index.html").read_text()
