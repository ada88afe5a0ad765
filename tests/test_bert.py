import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModelForMaskedLM, BertForMaskedLM

from domainlens import config
from domainlens.corpora.encoded.tokens import Tokens
from domainlens.models.architectures.bert import Bert
from domainlens.models.architectures.configuration import from_stock, pretrained_bert, stock_config
from domainlens.models.architectures.examples import Examples
from domainlens.models.architectures.operations.attention import attend_flash
from domainlens.models.architectures.operations.dropout import Dropout

CPU = torch.device("cpu")
LENGTHS = [190, 150, 149, 60, 60, 31, 30, 8, 3, 1]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def text(lengths, vocabulary=60):
    ordinary, lengths = np.arange(5, vocabulary), np.array(lengths)
    ids = np.random.default_rng(0).choice(ordinary, lengths.sum())
    return Tokens(ids, lengths, np.arange(len(lengths)), *np.array([[2], [3], [4]]), ordinary)


def stock_model(dropout=0.0, width=24):
    torch.manual_seed(0)
    shape = config.Bert(layers=3, heads=4, max_length=192, dropout=dropout, init_scale=0.2)
    stock = BertForMaskedLM(stock_config(shape, config.Capacity(width=width, feed_forward=40), 60))
    for weight in stock.parameters():  # so that biases and norms matter too
        weight.data += 0.05 * torch.randn_like(weight)
    return stock


def padded(examples):
    def grid(values, filler):
        rows = torch.tensor(values).split(examples.lengths.tolist())
        return torch.nn.utils.rnn.pad_sequence(rows, True, filler)

    labels = np.where(examples.labels < 0, -100, examples.labels)
    real = grid(np.ones_like(labels), 0)
    return {
        "input_ids": grid(examples.ids, 0),
        "attention_mask": real,
        "labels": grid(labels, -100),
    }


@pytest.mark.parametrize(
    ("device", "dtype", "tolerance"),
    [
        ("cpu", torch.float32, 1e-5),
        ("cpu", torch.bfloat16, 3e-2),
        pytest.param("cuda", torch.float32, 1e-5, marks=needs_gpu),
        pytest.param("cuda", torch.bfloat16, 3e-2, marks=needs_gpu),
    ],
)
def test_loss_and_gradients_match_the_stock_model(device, dtype, tolerance):
    stock, examples = stock_model(), Examples.held_out(text(LENGTHS), 192, 0.3)
    ours = from_stock(stock).to(device)
    ours.compute = dtype
    batch, _ = examples.batch(np.arange(len(LENGTHS))[::-1], torch.device(device))
    loss, expected = ours(batch) / len(batch.targets), stock(**padded(examples)).loss
    loss.backward()
    expected.backward()
    assert loss.item() == pytest.approx(expected.item(), abs=tolerance)
    gradients = ours.stock_names([weight.grad.cpu() for weight in ours.weights])
    assert gradients.keys() == dict(stock.named_parameters()).keys()
    for name, weight in stock.named_parameters():
        torch.testing.assert_close(gradients[name], weight.grad, atol=tolerance, rtol=0)


def test_states_match_the_stock_model_and_ignore_dropout(tmp_path):
    examples = Examples.held_out(text(LENGTHS), 192, 0)
    from_stock(stock_model(dropout=0.5)).save(tmp_path)
    stock, loading = AutoModelForMaskedLM.from_pretrained(tmp_path, output_loading_info=True)
    assert not loading["missing_keys"]
    inputs = padded(examples)
    with torch.no_grad():
        states = Bert.load(tmp_path).eval().states(examples.batch(np.arange(len(LENGTHS)), CPU)[0])
        expected = stock(**inputs, output_hidden_states=True).hidden_states
    for ours, theirs in zip(states, expected, strict=True):
        torch.testing.assert_close(ours, theirs[inputs["attention_mask"].bool()], atol=2e-5, rtol=0)


def test_dropout_costs_what_the_stock_one_does():
    stock, examples = stock_model(dropout=0.2), Examples.held_out(text([30] * 20), 192, 0.3)
    ours, (batch, _) = from_stock(stock), examples.batch(np.arange(20), CPU)
    mine = np.array([ours(batch).item() / len(batch.targets) for _ in range(80)])
    theirs = np.array([stock(**padded(examples)).loss.item() for _ in range(80)])
    assert abs(mine.mean() - theirs.mean()) < 0.6 * theirs.std()
    assert mine.std() == pytest.approx(theirs.std(), rel=0.35)


def test_dropout_masks_are_fresh_and_keep_the_mean():
    dropout, ones = Dropout(0.1), torch.ones(400, 500)
    first, second = dropout(ones, True), dropout(ones, True)
    assert first.mean() == pytest.approx(1, abs=0.005)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.01, abs=0.002)


def test_the_flash_call_fits_the_operator():
    """Shapes only: without a GPU, torch can still check the call and its gradient."""
    meta = torch.device("meta")
    batch, _ = Examples.held_out(text(LENGTHS), 192, 0).batch(np.arange(len(LENGTHS)), meta)
    qkv = torch.empty(batch.rows, 3 * 72, dtype=torch.bfloat16, device=meta, requires_grad=True)
    output = attend_flash(qkv, batch, 12, 0.1)
    output.sum().backward()
    assert (output.shape, qkv.grad.shape) == ((batch.rows, 72), qkv.shape)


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


def test_a_pretrained_start(tmp_path):
    stock = stock_model()
    stock.save_pretrained(tmp_path)
    loaded = pretrained_bert(str(tmp_path), stock.config, 0)
    assert torch.equal(loaded.word_embeddings, stock.get_input_embeddings().weight)
    with pytest.raises(ValueError, match="hidden_size 24, not 32"):
        pretrained_bert(str(tmp_path), stock_model(width=32).config, 0)
