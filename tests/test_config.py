import pytest
from helpers import ROOT, command, smoke

from domainlens.params import check_params, load_params
from domainlens.pipeline.presets import presets
from domainlens.studies.domains.grid import cells, models


@pytest.mark.parametrize("name", presets())
def test_presets_are_valid(name):
    assert load_params(ROOT / f"presets/{name}.yaml").launcher.kind == "local"


@pytest.mark.parametrize(("name", "count"), [("quick", 24), ("amazon", 120)])
def test_grid_sizes(name, count):
    study = load_params(ROOT / f"presets/{name}.yaml").domains
    kinds = [model.kind for cell in cells(study) for model in models(study, cell)]
    assert kinds.count("mixed") + kinds.count("control") == count


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"domains.training.epoch": 3}, "unknown key 'epoch'; did you mean 'epochs'"),
        ({"domains.model.heads": 5}, "width is 16, which 5 heads do not divide"),
        ({"domains.data_sizes.less": 10**6}, "data_sizes.less needs 1000000"),
        ({"domains.capacities.a-b": {"width": 8, "feed_forward": 8}}, "pattern"),
        ({"domains.corpus.domains.alpha.label": 7}, "put 7 in quotes"),
        ({"domains.controls.ceiling.capacities": ["huge"]}, "huge"),
        ({"domains.scores.keep": 1.5}, "share of variance"),
        ({"domains.activations.layers": [3]}, "0 to 2"),
        ({"structure.tasks.document.tags": "given"}, "tags must be one of"),
        ({"structure.probes": ...}, "structure.probes: Field required"),
    ],
)
def test_a_mistake_gets_one_line(changes, message):
    with pytest.raises(ValueError, match=message) as error:
        check_params(smoke(changes))
    assert "\n" not in str(error.value)


def test_numbers_are_read_as_dvc_reads_them(tmp_path):
    text = presets()["quick"].replace("8.0e-3", "2e-05").replace("label: Science", "label: no")
    (tmp_path / "params.yaml").write_text(text)
    study = load_params(tmp_path / "params.yaml").domains
    assert (study.training.learning_rate, study.corpus.domains["science"].label) == (2e-5, "no")


def test_a_preset_loses_no_edit(here):
    (here / "dvc.yaml").touch()
    for edit in ("first", "second"):
        (here / "params.yaml").write_text(edit)
        command("preset", "smoke")
    command("preset", "quick")
    assert sorted(file.read_text() for file in here.glob("params.yaml.*")) == ["first", "second"]
    assert (here / "params.yaml").read_text() == presets()["quick"]
