"""The studies with other architectures, and their tables against the stock classes."""

import numpy as np
import oracles
import pytest
import torch
from building import build
from helpers import Study
from networks import padded, stock_model, text
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer

from domainlens.analysis.measuring.stitching import stitch
from domainlens.corpora.encoded.tokens import Tokens
from domainlens.errors import InputError
from domainlens.models.architectures.examples import Examples
from domainlens.models.architectures.loading import from_stock
from domainlens.models.checkpoints.checkpoint import Checkpoint, open_checkpoint
from domainlens.studies.structure.measuring.probes import probe_hits

CELL, EVERY = "small/less/s1", {"capacities": ["small"], "data_sizes": ["less"]}
FEW_SCORES = {"domains.scores.measures": ["svcca"], "domains.training.checkpoints": [0]}


@pytest.fixture(scope="module", params=["modernbert", "gpt_neox"])
def study(request, tmp_path_factory):
    changes = FEW_SCORES | {
        "domains.model.architecture": request.param,
        "domains.controls.ceiling": EVERY,
        "domains.controls.size_matched": EVERY,
        "domains.training.optimizer": "muon",
        "domains.training.steps": 30,
    }
    built = build(Study.clone(tmp_path_factory.mktemp(request.param), changes))
    built.causal = request.param == "gpt_neox"
    return built


def stock(study, model, checkpoint="best"):
    loader = AutoModelForCausalLM if study.causal else AutoModelForMaskedLM
    return loader.from_pretrained(
        study / f"models/domains/{CELL}/{model}/{checkpoint}"
    ).requires_grad_(False)


def held_out(study):
    return Tokens.load(study / "data/domains/test/beta/test.safetensors")


@pytest.mark.parametrize(
    ("comparison", "a", "b"),
    [
        ("ceiling", "control_beta", "ceiling_beta"),
        ("size_matched", "mixed", "size_matched_beta"),
        ("between_controls", "control_beta", "control_alpha"),
    ],
)
def test_a_control_is_the_score_of_the_right_pair(study, comparison, a, b):
    examples = Examples.cut(held_out(study), 16)
    inputs = padded(examples)
    real = inputs["attention_mask"].bool()
    x, y = (
        stock(study, name)(inputs["input_ids"], attention_mask=real, output_hidden_states=True)
        .hidden_states[2][real][examples.source >= 0]
        .numpy()
        for name in (a, b)
    )
    rows = (
        study.table("domains/scores")
        .query(
            f"comparison == '{comparison}' and domain == 'beta' and layer == 2 and subset == 'all'"
        )
        .set_index("measure")
    )
    assert rows.score["svcca"] == pytest.approx(oracles.ORACLES["svcca"](x, y), abs=1e-4)
    assert rows.kept_a["svcca_fixed"] == rows.kept_b["svcca_fixed"] == 8
    starts = (stock(study, name, "epoch_0").state_dict() for name in (a, b))
    torch.testing.assert_close(*starts, atol=0, rtol=0)


@pytest.mark.parametrize(
    ("model", "documents"),
    [("control_beta", 100), ("ceiling_beta", 100), ("size_matched_beta", 200)],
)
def test_each_control_saw_its_documents_and_has_its_loss(study, model, documents):
    """The unigram loss tells which text was counted."""
    seen = Tokens.load(study / "data/domains/tokens/beta/train.safetensors").first(documents)
    network = stock(study, model)
    counts = np.bincount(seen.ids, minlength=network.config.vocab_size) + 0.5
    losses = study.table("domains/losses").query(f"model == '{model}' and best").iloc[0]
    validation = Tokens.load(study / "data/domains/tokens/beta/validation.safetensors")
    examples = Examples.for_loss(validation, 16, 0.35, study.causal)
    targets = examples.labels[examples.hidden_targets(validation.mask, study.causal)]
    assert losses["unigram_loss"] == pytest.approx(-np.log(counts / counts.sum())[targets].mean())
    assert losses["val_loss"] == pytest.approx(
        network(**padded(examples, study.causal)).loss.item(), abs=1e-4
    )
    assert (losses["masked_loss"] == losses["val_loss"]) == study.causal


def test_neighbours_and_predictions(study):
    tokenizer = AutoTokenizer.from_pretrained(study / f"models/domains/{CELL}/mixed/best")
    networks = {"mixed": stock(study, "mixed"), "control": stock(study, "control_beta")}

    def best_five(scores):
        scores[tokenizer.all_special_ids] = -torch.inf
        return tokenizer.convert_ids_to_tokens(scores.topk(5).indices.tolist())

    def nearest(network, word):
        table, number = network.get_input_embeddings().weight, tokenizer.convert_tokens_to_ids(word)
        cosines = torch.cosine_similarity(table, table[number])
        cosines[number] = -torch.inf
        return best_five(cosines)

    words = study.table("domains/details/words").query("domain == 'beta' and subset == 'specific'")
    single = [word for word in words["word"] if len(tokenizer.tokenize(word)) == 1]
    shares = [
        len(set.intersection(*({*nearest(n, w)} for n in networks.values()))) / 5 for w in single
    ]
    overlaps = (
        study.table("domains/details/overlaps")
        .query("domain == 'beta' and comparison == 'control' and subset == 'specific'")
        .set_index("quantity")
    )
    assert overlaps.value["neighbours"] == pytest.approx(np.mean(shares))

    cut = Examples.cut(held_out(study), 16)
    sequences = [ids.tolist() for ids in np.split(cut.ids, cut.starts[1:])]

    def predicted(word):
        """Both models' answers at every place where the test text has the word."""
        number = tokenizer.convert_tokens_to_ids(word)
        for ids in sequences:
            for place in np.flatnonzero(np.array(ids) == number):
                masked = [*ids[:place], tokenizer.mask_token_id, *ids[place + 1 :]]
                asked, row = (ids[:place], -1) if study.causal else (masked, place)
                yield tuple(
                    ", ".join(best_five(network(torch.tensor([asked])).logits[0, row]))
                    for network in networks.values()
                )

    examples = study.table("domains/details/examples").query(
        "domain == 'beta' and subset == 'specific'"
    )
    assert set(examples["quantity"]) == {"neighbours", "predictions"}
    for row in examples.itertuples():
        if row.quantity == "neighbours":
            assert row.mixed == ", ".join(nearest(networks["mixed"], row.word))
        else:
            assert (row.mixed, row.control) in predicted(row.word)


def test_stitching_has_every_control(study):
    table = study.table("domains/stitching")
    assert set(table["comparison"]) == {
        "control",
        "other_domain",
        "other_seed",
        "ceiling",
        "size_matched",
        "untrained",
    }
    assert table["penalty"].to_numpy() == pytest.approx(table["loss"] - table["own_loss"], abs=1e-5)
    own = table.query("domain == 'beta'").groupby("comparison")["own_loss"].mean()
    assert own["control"] == pytest.approx(own["untrained"]) == own["other_seed"] != own["ceiling"]
    assert (study / "reports/domains/figures/stitching.pdf").exists()


@pytest.mark.parametrize(
    "architecture", ["bert", "modernbert", "gpt_neox", "llama", "roberta", "gpt2", "opt"]
)
def test_a_model_stitched_to_itself_keeps_its_loss_and_to_another_does_not(architecture):
    network, other = (from_stock(stock_model(architecture)).eval() for _ in range(2))
    for weight in other.parameters():
        weight.data = weight.data.flatten()[torch.randperm(weight.numel())].view_as(weight)
    examples = Examples.for_loss(text([40, 25, 9] * 14), 192, 0.3, network.causal)
    own, foreign = (list(stitch(lower, network, examples)) for lower in (network, other))
    assert [row["loss"] for row in own] == pytest.approx([own[0]["own_loss"]] * 4, abs=1e-3)
    assert all(abs(row["value"]) > 1e-3 for row in foreign)


def test_llama_with_more_seeds_reaches_its_report(tmp_path):
    more = EVERY | {"seeds": {"s2": {"init": 2, "order": 3}}}
    changes = {"domains.model.architecture": "llama", "domains.more_seeds": more}
    study = build(Study.clone(tmp_path, FEW_SCORES | changes))
    by_seed = study.table("domains/losses").query("model == 'mixed'").groupby("seed")["val_loss"]
    assert (by_seed.last() < by_seed.first() - 0.5).all()
    assert by_seed.last().nunique() == 2
    assert study.json("reports/domains/claims.json")[0]["seeds"] == 2
    best = study / "models/domains/small/less/s2/mixed/best"
    assert AutoModelForCausalLM.from_pretrained(best).config.model_type == "llama"
    assert "llama" in (study / "reports/domains/index.html").read_text()


@pytest.mark.parametrize(
    ("name", "architecture", "layers", "heads"),
    [
        ("EleutherAI/pythia-14m", "gpt_neox", 6, 4),
        ("google/bert_uncased_L-2_H-128_A-2", "bert", 2, 2),
    ],
)
def test_a_start_from_the_hub_reaches_its_report(name, architecture, layers, heads, tmp_path):
    try:
        Checkpoint.named(name).tokenizer()
    except InputError:
        pytest.skip("the Hugging Face hub is out of reach")
    changes = FEW_SCORES | {
        "domains.model.architecture": architecture,
        "domains.model.layers": layers,
        "domains.model.heads": heads,
        "domains.tokenizer.name": name,
        "domains.capacities.small": {"width": 128, "feed_forward": 512, "pretrained": name},
        "domains.controls.other_seed.capacities": [],
        "domains.split.test": 12,
        "domains.split.validation": 4,
        "domains.training.first_lengths": [],
        "domains.training.learning_rate": 1e-4,
        "domains.training.epochs": 1,
        "domains.training.steps": 3,
        "domains.training.batch_size": 8,
    }
    study = build(Study.clone(tmp_path, changes))
    start, theirs = (
        open_checkpoint(study / f"models/domains/{CELL}/mixed/epoch_0"),
        open_checkpoint(name),
    )
    batch, _ = Examples.whole([list(range(1000, 1012))]).batch(
        np.arange(1), start.word_embeddings.device
    )
    with torch.no_grad():
        torch.testing.assert_close(start.states(batch), theirs.states(batch), atol=5e-3, rtol=1e-3)
    assert (study / "reports/domains/index.html").exists()


def test_a_transformer_of_three_layers_as_the_structure_studys_language_model(tmp_path):
    changes = {"structure.model.architecture": "gpt_neox", "structure.model.layers": 3}
    study = build(Study.clone(tmp_path, changes), "structure")
    lm = study.table("structure/losses").query("model == 'lm' and best").iloc[0]
    assert lm["val_loss"] < lm["unigram_loss"] - 0.3
    assert (
        AutoModelForCausalLM.from_pretrained(
            study / "models/structure/s1/lm/best"
        ).config.num_hidden_layers
        == 3
    )
    taggers = study.table("structure/scores").query("comparison == 'tagger'")
    assert set(zip(taggers["layer"], taggers["layer_b"], strict=True)) == {
        (0, 0),
        (1, 1),
        (2, 1),
        (3, 1),
    }
    s8 = study.json("reports/structure/claims.json")[7]
    assert [part["name"].split(" against")[0] for part in s8["parts"]] == [
        "the score of layer 1",
        "the score of layer 3",
    ]
    real, twin = (
        study.json(f"models/structure/s1/{kind}_document/run.json")
        for kind in ("tagger", "shuffled")
    )
    rates = [[row["learning_rate"] for row in run["history"]] for run in (real, twin)]
    assert rates[1] == rates[0][: real["best_epoch"] + 1]


def test_a_probe_finds_what_a_layer_holds_and_no_more():
    """The tag is the exclusive or of two signs, which only the second layer holds."""
    draw = torch.Generator().manual_seed(0)

    def labelled(rows):
        states = torch.randn(2, rows, 16, generator=draw)
        return 100 * states + 7, (states[1, :, 0] * states[1, :, 1] > 0).long()

    blind, seeing = probe_hits(labelled(8000), labelled(2000), 2, 20).mean(1)
    assert blind == pytest.approx(0.5, abs=0.04)
    assert seeing > 0.95
