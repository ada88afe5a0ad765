"""The pages of a real smoke build, and MLflow's own list, in a browser."""

import io
import re
import socket
import time

import pandas as pd
import psutil
import pytest
import requests
from browsing import UNFOLD, downloaded, shown, use_everything, view

import domainlens as dl
from domainlens.tracking.run_names import change_labels

LAST_LAYER = "comparison == 'control' and epoch == 'best' and subset == 'all' and layer == 2"


def numbers(page, words):
    """Those in the finding that has these words."""
    sentence = page.locator(".findings li", has_text=words).first.inner_text()
    return [float(number) for number in re.findall(r"-?\d+\.\d{3}\b", sentence)]


def test_every_link_and_control_works(built, browser):
    page = browser.open(built / "reports/index.html")
    use_everything(page)
    assert page.locator("img").count() == len(list(built.folder.glob("reports/*/figures/*.pdf")))
    text = page.inner_text("body")
    commit = built.run("git", "rev-parse", "--short=7", "HEAD~").strip()
    assert all(word in text for word in ("Zhao", "Saphra", "made-up text", "scores.keep", commit))
    for name in ("index", "domains/index", "structure/index"):
        page = browser.open(built / f"reports/{name}.html")
        page.click("text=What changed")
        assert page.title() == "domainlens: What changed"


def test_the_sentences_hold_the_numbers_of_the_tables(built, browser):
    page = browser.open(built / "reports/index.html")
    scores = built.table("domains/scores").query("measure == 'svcca' and subset == 'all'")
    scores = scores.query("epoch == 'best' or comparison == 'untrained'")
    mean = scores.groupby("comparison")["held_out"].mean()
    assert numbers(page, "The mixed model scores") == shown([mean["control"], mean["untrained"]])
    assert numbers(page, "other domains' specialists") == shown([mean["other_domain"]])
    assert numbers(page, "The two specialists") == shown([mean["between_controls"]])
    stitched = built.table("domains/stitching").query("layer == 2").groupby("comparison")
    own, loss = stitched["own_loss"].mean(), stitched["loss"].mean()
    assert numbers(page, "mapped in") == shown([own["control"], loss["control"], loss["untrained"]])
    last = built.table("structure/scores").query("epoch == '3' and layer == 2 and layer_b > 0")
    last = last.query("measure == 'svcca'").set_index("comparison")["held_out"]
    assert numbers(page, "By SVCCA") == shown(last[["tagger", "untrained", "other_seed"]].tolist())


def test_each_claim_shows_the_quantity_that_decided_it(built, browser):
    page = browser.open(built / "reports/index.html")
    page.evaluate(UNFOLD)
    for number, study in enumerate(("domains", "structure"), 1):
        for claim in built.json(f"reports/{study}/claims.json"):
            box = page.locator(f"#s{number}-{claim['id']}")
            assert box.locator(".verdict").inner_text() == claim["verdict"]
            if claim["effect"] is not None:
                data = pd.read_csv(io.BytesIO(downloaded(page, box.locator("a[download$=csv]"))))
                named = data["label"].str.lower() == claim["decided_by"].lower()
                assert data["value"][named].item() == pytest.approx(claim["effect"], abs=1e-6)
                assert f"{claim['effect']:.3f}" in box.locator("summary").inner_text()


def test_the_explorer_shows_the_rows_that_were_chosen(built, browser):
    explorer = browser.open(built / "reports/domains/index.html").locator(".explorer").first
    for name, choice in {"Across": "Domain", "Measure": "CKA", "Layer": "2"}.items():
        explorer.locator(f"select[name={name}]").select_option(label=choice)
    rows = [row for row in view(explorer) if "the domain's control" in row["Comparison"]]
    wanted = built.table("domains/scores").query(f"{LAST_LAYER} and measure == 'cka'")
    assert [row["Domain"] for row in rows] == ["Alpha", "Beta"]
    for column, name in {"held_out": "Held out", "low": "Low", "score": "In-sample"}.items():
        assert [float(row[name]) for row in rows] == shown(wanted[column].tolist(), 4)


def test_a_name_carries_what_changed():
    first = {"scores.keep": 0.99, "a.seed": 1, "b.seed": 1}
    later = [first | {"scores.keep": 24}, first | {"a.seed": 2}]
    assert change_labels([first]) == [""]
    assert change_labels([first, *later]) == ["keep=0.99 a.seed=1", "keep=24", "a.seed=2"]


def test_a_sweep_gives_one_page_and_studies_that_mlflow_tells_apart(study, browser):
    values = {"low": 0.7, "middle": 0.8, "high": 0.9}
    for name, keep in values.items():
        setting = f"domains.scores.keep={keep}"
        study.run("dvc", "exp", "run", "domains", "--queue", "--name", name, "-S", setting)
    study.run("dvc", "exp", "run", "--run-all")
    study.run("domainlens", "diff", "middle", "high", "low")
    page = browser.open(study / "reports/diff.html")
    use_everything(page)
    assert "domains.scores.keep went from 0.8 to 0.9" in page.inner_text(".findings")
    data = pd.read_csv(io.BytesIO(downloaded(page, page.locator("a[download='sweep.csv']"))))
    plotted = data.query("panel == 'last layer' and line == 'alpha'")
    assert plotted["scores.keep"].tolist() == list(values.values())
    for name, value in zip(values, plotted["value"], strict=True):
        scores = dl.load(study.folder, rev=name).domains.scores.query("best").assign(epoch="best")
        row = scores.query(f"{LAST_LAYER} and measure == 'svcca' and domain == 'alpha'")
        assert value == pytest.approx(row["held_out"].item())

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = study.start("domainlens", "ui", "--port", port)
    try:
        link = next(line for line in server.stdout if "each version" in line).split()[-1]
        for _ in range(120):
            try:
                requests.get(f"http://127.0.0.1:{port}/health", timeout=5)
                break
            except requests.ConnectionError:
                time.sleep(0.5)
        page = browser.chromium.new_page(viewport={"width": 1400, "height": 800})
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
        page.goto(link)
        for keep in (0.99, *values.values()):
            page.get_by_text(f"keep={keep} domains study", exact=True).wait_for(timeout=60_000)
    finally:
        for process in (*psutil.Process(server.pid).children(recursive=True), server):
            process.kill()
    (parent,) = study.runs("keep=0.8 domains study")
    (child,) = study.runs("control alpha small less s1 keep=0.8")
    assert child.data.tags["mlflow.parentRunId"] == parent.info.run_id
