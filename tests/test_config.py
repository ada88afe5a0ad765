import pytest
from helpers import ROOT, command, smoke

from domainlens.params import check_params, load_params
from domainlens.pipeline.presets import preset_files, preset_text
from domainlens.settings import parse_yaml
from domainlens.studies.domains.grid import cells, models


def studies(name):
    return check_params(parse_yaml(preset_text(name))).studies


@pytest.mark.parametrize("name", preset_files())
def test_presets_are_valid_and_whole(name):
    assert set(studies(name)) == {
        "gpt": {"domains"},
        "gold": {"structure"},
        "pythia": {"series"},
    }.get(name, {"domains", "structure"})
    assert preset_text(name).startswith(f"# Preset `{name}`")
    assert "!" not in preset_text(name)


def test_the_repository_starts_with_the_default_preset():
    assert (ROOT / "params.yaml").read_text() == preset_text("quick")


@pytest.mark.parametrize(("name", "count"), [("quick", 28), ("extended", 72), ("amazon", 120)])
def test_grid_sizes(name, count):
    study = studies(name)["domains"]
    kinds = [model.kind for cell in cells(study) for model in models(study, cell)]
    assert kinds.count("mixed") + kinds.count("control") == count


@pytest.mark.parametrize("name", ["amazon", "wikisum"])
def test_the_small_presets_recipe_does_not_reach_the_papers(name):
    study, lm = studies(name)["domains"], studies("wikipedia")["structure"].language_model
    assert (study.model.architecture, study.model.options, study.model.layers) == ("bert", {}, 12)
    training = study.training
    assert (training.optimizer, training.steps, training.decay_share) == ("adamw", None, None)
    assert (training.learning_rate, training.mask_share, training.batch_size) == (5e-5, 0.15, 128)
    assert (lm.epochs, lm.stop_after_cuts, lm.min_gain) == (50, None, 0)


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
        ({"domains.scores.directions": 17}, "a model is 16 wide"),
        ({"domains.scores.measures": ["svcca", "cak"]}, "no measure 'cak'; they are svcca"),
        ({"domains.seeds.s2": {"init": 1, "order": 2}}, "no replicates"),
        ({"domains.training.steps": 2}, "steps must be at least epochs"),
        ({"domains": ..., "structure": ...}, "has no study"),
        ({"structure.probes": ...}, "structure.probes: Field required"),
    ],
)
def test_a_mistake_gets_one_line(changes, message):
    with pytest.raises(ValueError, match=message) as error:
        check_params(smoke(changes))
    assert "\n" not in str(error.value)


def test_numbers_are_read_as_dvc_reads_them(tmp_path):
    text = preset_text("quick").replace("0.016", "2e-05").replace("label: Science", "label: no")
    (tmp_path / "params.yaml").write_text(text)
    study = load_params(tmp_path / "params.yaml").studies["domains"]
    assert (study.training.learning_rate, study.corpus.domains["science"].label) == (2e-5, "no")


def test_a_preset_loses_no_edit(here):
    (here / "dvc.yaml").write_text((ROOT / "dvc.yaml").read_text())
    for edit in ("first", "second"):
        (here / "params.yaml").write_text(edit)
        command("preset", "smoke")
    command("preset", "quick")
    assert sorted(file.read_text() for file in here.glob("params.yaml.*")) == ["first", "second"]
    assert (here / "params.yaml").read_text() == preset_text("quick")
