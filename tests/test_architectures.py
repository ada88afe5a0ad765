"""Every family against its stock class."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import smoke
from hypothesis import given
from hypothesis import strategies as st
from networks import CPU, FAST, padded, shape, stock_model, text
from tokenizers import ByteLevelBPETokenizer, Tokenizer
from transformers import PreTrainedTokenizerFast

from domainlens.corpora.encoding import encode
from domainlens.corpora.tokenizer import adopt_tokenizer, load_tokenizer
from domainlens.models.architectures.configuration import try_out
from domainlens.models.architectures.examples import Examples
from domainlens.models.architectures.families import is_causal
from domainlens.models.architectures.loading import from_stock, load_network
from domainlens.models.architectures.operations.attention import Sight, attend_flash
from domainlens.models.architectures.operations.dropout import Dropout
from domainlens.models.architectures.packed import Packed
from domainlens.models.architectures.settings import Capacity
from domainlens.models.architectures.stock import Stock, language_model_class
from domainlens.models.checkpoints.checkpoint import Checkpoint
from domainlens.models.checkpoints.pretrained import pretrained_config, pretrained_network
from domainlens.params import check_params
from domainlens.stages.preflight import check_combinations

LENGTHS = [190, 150, 149, 60, 60, 31, 30, 8, 3, 1]
EVERY = np.arange(len(LENGTHS))
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
VARIANTS = [
    *((name, {}) for name in FAST),
    ("modernbert", {"local_attention": 4, "mlp_bias": True, "norm_bias": True}),
    ("modernbert", {"classifier_activation": "linear", "attention_bias": True}),
    ("gpt_neox", {"use_parallel_residual": False, "tie_word_embeddings": True}),
]


def targets(architecture, lengths=LENGTHS):
    return Examples.for_loss(text(lengths), 192, 0.3, is_causal(architecture))


@pytest.mark.parametrize(("architecture", "options"), VARIANTS)
@pytest.mark.parametrize(
    ("device", "dtype", "tolerance"),
    [
        ("cpu", torch.float32, 1e-5),
        ("cpu", torch.bfloat16, 3e-2),
        pytest.param("cuda", torch.float32, 1e-5, marks=needs_gpu),
        pytest.param("cuda", torch.bfloat16, 3e-2, marks=needs_gpu),
    ],
)
def test_loss_and_gradients_match_the_stock_model(architecture, options, device, dtype, tolerance):
    stock, examples = stock_model(architecture, **options), targets(architecture)
    ours = from_stock(stock).to(device)
    assert isinstance(ours, Packed)
    ours.compute = dtype
    batch, _ = examples.batch(EVERY[::-1], torch.device(device))
    loss = ours(batch) / len(batch.targets)
    expected = stock(**padded(examples, ours.causal)).loss
    loss.backward()
    expected.backward()
    assert loss.item() == pytest.approx(expected.item(), abs=tolerance)
    gradients = ours.stock_names([weight.grad.cpu() for weight in ours.weights])
    wanted = {n.replace("lm_head", "embed_out"): w.grad for n, w in stock.named_parameters()}
    torch.testing.assert_close(gradients, wanted, atol=tolerance, rtol=0)


@pytest.mark.parametrize("architecture", [*FAST, "llama", "roberta", "gpt2"])
def test_checkpoints_open_with_the_stock_class_and_give_its_states(architecture, tmp_path):
    examples, causal = targets(architecture), is_causal(architecture)
    from_stock(stock_model(architecture, dropout=0.5)).save(tmp_path)
    stock, loading = language_model_class(causal).from_pretrained(
        tmp_path, output_loading_info=True
    )
    assert not loading["missing_keys"]
    ours, inputs = load_network(tmp_path).eval(), padded(examples, causal)
    batch, _ = examples.batch(EVERY, CPU)
    with torch.no_grad():
        expected = stock(**inputs, output_hidden_states=True)
        assert ours(batch).item() / len(batch.targets) == pytest.approx(
            expected.loss.item(), abs=1e-5
        )
        real = inputs["attention_mask"].bool()
        wanted = [layer[real] for layer in expected.hidden_states]
        torch.testing.assert_close(ours.states(batch), wanted, atol=3e-5, rtol=0)


def test_a_setting_that_the_fast_path_lacks_takes_the_stock_class():
    assert isinstance(from_stock(stock_model("bert", hidden_act="relu")), Stock)


@pytest.mark.parametrize("architecture", [*FAST, "llama"])
@pytest.mark.parametrize("training", [True, False])
def test_no_position_sees_its_own_target(architecture, training):
    """Another token in the target's place, and in all later ones if causal, changes no logit."""
    tokens, network = text([40, 25]), from_stock(stock_model(architecture))
    examples = Examples.for_loss(tokens, 192, 0.3, network.causal)
    row = np.flatnonzero(examples.hidden_targets(tokens.mask, network.causal))[3]
    place = examples.source[row + network.causal]
    other = tokens.ids.copy()
    other[place : 40 if network.causal else place + 1] = 5 + (other[place] == 5)
    changed = Examples.for_loss(replace(tokens, ids=other), 192, 0.3, network.causal)
    assert changed.labels[row] != examples.labels[row]
    with torch.set_grad_enabled(training):
        before, after = (
            network.logits(e.batch(np.arange(2), CPU)[0])[(e.labels[:row] >= 0).sum()]
            for e in (examples, changed)
        )
    assert torch.equal(before, after)


@pytest.mark.parametrize("architecture", FAST)
def test_dropout_costs_what_the_stock_one_does(architecture):
    stock, examples = stock_model(architecture, dropout=0.2), targets(architecture, [30] * 20)
    ours, (batch, _) = from_stock(stock), examples.batch(np.arange(20), CPU)
    mine = np.array([ours(batch).item() / len(batch.targets) for _ in range(80)])
    theirs = np.array([stock(**padded(examples, ours.causal)).loss.item() for _ in range(80)])
    assert abs(mine.mean() - theirs.mean()) < 0.6 * theirs.std()
    assert mine.std() == pytest.approx(theirs.std(), rel=0.35)


@pytest.mark.parametrize("sight", [Sight(), Sight(causal=True), Sight(window=4)])
def test_the_flash_call_fits_the_operator(sight):
    """Shapes only: without a GPU, torch can still check the call and its gradient."""
    meta = torch.device("meta")
    batch, _ = targets("bert").batch(EVERY, meta)
    qkv = torch.empty(batch.rows, 3 * 72, dtype=torch.bfloat16, device=meta, requires_grad=True)
    output = attend_flash(qkv, batch, 12, sight)
    output.sum().backward()
    assert (output.shape, qkv.grad.shape) == ((batch.rows, 72), qkv.shape)


def test_dropout_masks_are_fresh_and_keep_the_mean():
    dropout, ones = Dropout(0.1), torch.ones(400, 500)
    first, second = dropout(ones, True), dropout(ones, True)
    assert first.mean() == pytest.approx(1, abs=0.005)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.01, abs=0.002)


@given(st.lists(st.integers(1, 50), min_size=1, max_size=12), st.integers(3, 20))
def test_cutting_keeps_every_token_once(lengths, longest):
    tokens = text(lengths)
    examples = Examples.cut(tokens, longest)
    assert examples.lengths.max() <= longest
    assert np.array_equal(examples.ids[examples.source >= 0], tokens.ids)
    assert set(examples.ids[examples.starts]) == {2}
    assert set(examples.ids[examples.starts + examples.lengths - 1]) == {3}


def test_masks_follow_the_bert_rule():
    examples = Examples.held_out(text([100] * 2000, 5000), 102, 0.15)
    chosen = examples.labels >= 0
    assert not chosen[examples.source < 0].any()
    assert chosen.sum() / 200_000 == pytest.approx(0.15, abs=0.005)
    assert (examples.ids[chosen] == 4).mean() == pytest.approx(0.8, abs=0.01)
    assert (examples.ids == examples.labels)[chosen].mean() == pytest.approx(0.1, abs=0.01)


def test_a_causal_row_predicts_the_next_ordinary_token_of_its_sequence():
    tokens = replace(text([3, 1]), ids=np.array([10, 11, 12, 13]))
    examples = Examples.cut(tokens, 4).shifted()
    assert examples.ids.tolist() == [2, 10, 11, 3, 2, 12, 3, 2, 13, 3]
    assert examples.labels.tolist() == [10, 11, -1, -1, 12, -1, -1, 13, -1, -1]


@pytest.mark.parametrize("architecture", ["modernbert", "llama"])
def test_a_pretrained_start(architecture, tmp_path):
    stock, name = stock_model(architecture), str(tmp_path)
    stock.save_pretrained(tmp_path)
    config = pretrained_config(name, shape(architecture), Capacity(width=32, feed_forward=40))
    loaded = pretrained_network(name, config, 0)
    assert torch.equal(loaded.word_embeddings, stock.get_input_embeddings().weight)
    with pytest.raises(ValueError, match="hidden_size 32, not 64"):
        pretrained_config(name, shape(architecture), Capacity(width=64, feed_forward=40))
    with pytest.raises(ValueError, match=r"set model\.architecture"):
        pretrained_config(name, shape("gpt_neox"), Capacity(width=32, feed_forward=40))


@pytest.mark.parametrize(
    "architecture", ["albert", "distilbert", "electra", "deberta-v2", "opt", "qwen3", "gemma2"]
)
def test_other_families_take_the_shape_that_is_asked_for(architecture):
    try_out(shape(architecture), Capacity(width=32, feed_forward=40))
    network = from_stock(stock_model(architecture))
    assert network.word_embeddings.shape == (60, 32)
    assert max(max(matrix.shape) for matrix in network.hidden_matrices()) == 40


def test_a_tokenizer_without_a_mask_gets_one_for_a_masked_model(tmp_path):
    pieces = ByteLevelBPETokenizer()
    pieces.train_from_iterator(["a b"], vocab_size=300, show_progress=False)
    PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(pieces.to_str()), eos_token="<end>"
    ).save_pretrained(tmp_path / "own")
    for needs_mask in (True, False):
        adopt_tokenizer(
            Checkpoint.named(tmp_path / "own").tokenizer(), True, tmp_path / "study", needs_mask
        )
        tokens, _ = encode([["a [MASK] b"]], *load_tokenizer(tmp_path / "study"), 99, False)
        assert len(tokens.mask) == needs_mask
        assert not np.isin(tokens.mask, [*tokens.ids, *tokens.ordinary]).any()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"domains.model.architecture": "lama"}, "no masked or causal.*llama"),
        ({"domains.model.architecture": "bart"}, "an encoder or a decoder alone"),
        ({"domains.model.architecture": "gpt_neox", "domains.reading.mask_share": 0.1}, "no mask"),
        ({"domains.model.architecture": "modernbert", "domains.model.heads": 16}, "this shape"),
        ({"domains.model.options": {"hiden_act": "relu"}}, "no setting of BertConfig"),
        ({"domains.tokenizer.name": "./absent/folder/"}, "could not load"),
        ({"domains.capacities.small.width": 10**6}, "billion weights"),
        ({"structure.model.width": 10**6}, "no device holds"),
        ({"structure.model.architecture": "bert"}, "sees the token"),
    ],
)
def test_a_combination_that_cannot_work_gets_one_line(changes, message, here):
    with pytest.raises(ValueError, match=message) as error:
        check_combinations(check_params(smoke(changes)))
    assert "\n" not in str(error.value)
