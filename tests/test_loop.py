"""The loop, its optimisers, and both tasks on it."""

import numpy as np
import pytest
import torch
from accelerate import Accelerator
from helpers import smoke
from networks import stock_model, text

from domainlens.corpora.encoded.stream import Stream
from domainlens.models.architectures.examples import Examples
from domainlens.models.architectures.language_model import stream_language_model
from domainlens.models.architectures.loading import from_stock
from domainlens.models.architectures.lstm import Lstm
from domainlens.models.architectures.network import activation_count
from domainlens.models.architectures.settings import StreamModel
from domainlens.models.checkpoints.streams import Runs
from domainlens.params import check_params
from domainlens.training import loop
from domainlens.training.language_modelling import MICRO_BATCH_VALUES, LanguageModelling
from domainlens.training.muon import MOMENTUM, Muon
from domainlens.training.streams import NextPrediction

STUDIES = check_params(smoke()).studies
WORKER = loop.Worker(torch.device("cpu"))
IDS = np.random.default_rng(0).integers(4, size=6000, dtype=np.int32)


def lstm_task(labels, **changes):
    torch.manual_seed(0)
    stream = Stream(IDS, labels, np.zeros_like(IDS))
    settings = STUDIES["structure"].language_model.model_copy(update=changes)
    return NextPrediction(Lstm(4, 4, 8, 2, 0.1), stream, stream, settings, 0, WORKER, True)


def train(task, folder, report=lambda row: None):
    return loop.train(task, Accelerator(cpu=True), folder, report)


def test_no_model_sees_the_token_whose_tag_it_predicts(tmp_path):
    """Tokens are random. A tag that is the token itself cannot be learned; the one before can."""
    own = train(lstm_task(IDS, epochs=15, learning_rate=4.0), tmp_path / "own")
    previous = train(
        lstm_task(np.roll(IDS, 1), epochs=15, learning_rate=4.0), tmp_path / "previous"
    )
    assert own[-1]["val_accuracy"] < 0.3
    assert previous[-1]["val_accuracy"] > 0.95


def test_rows_are_the_same_positions_in_every_model_and_free_of_dropout():
    columns = Stream(IDS, IDS, np.arange(6000, dtype=np.int32)).columns(7)
    index = Runs(columns).index
    assert np.array_equal(IDS[index["document"] - 1], index["token"])
    for layers in (1, 2):
        model = Lstm(4, 4, 8, layers, 0.9)
        first, second = (
            list(map(torch.cat, zip(*Runs(columns).read(model), strict=True))) for _ in range(2)
        )
        assert all(map(torch.equal, first, second))
        model.cpu()
        assert torch.equal(first[0].cpu(), model.embedding.weight[index["token"].to_numpy().copy()])
        whole = model.recurrent[0](model.embedding(torch.tensor(columns.ids[:, 3]).long()))[0]
        torch.testing.assert_close(first[1][3::7].cpu(), whole, atol=1e-4, rtol=0)


def test_lstm_loss_is_cross_entropy_over_labelled_tokens():
    model, ids = Lstm(4, 4, 8, 1, 0), torch.tensor(IDS[:60]).long().view(20, 3)
    labels = ids.flip(0) - 1
    ours = model((ids, labels))
    model.forget()
    expected = torch.nn.functional.cross_entropy(
        model.logits(ids), labels.flatten(), ignore_index=-1, reduction="sum"
    )
    torch.testing.assert_close(ours, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(x, model.parameters()) for x in (ours, expected))
    )


def test_the_rate_is_quartered_when_the_loss_stops_improving():
    history = [
        {"epoch": e, "val_loss": v}
        for e, v in [(0, 1), (0.5, 9), (1, 5), (2, 4), (3, 4.5), (4, 4.2), (5, 3)]
    ]
    rates = [lstm_task(IDS).learning_rate(0, 0, history[:end]) for end in range(2, 8)]
    assert rates == [20, 20, 20, 5, 1.25, 1.25]


def test_resuming_within_an_epoch_gives_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SAVE_SHARE", 1e9)
    settings = {"epochs": 1, "steps": 2, "batch_size": 4, "within_first_epoch": [0.2, 0.9]}
    unbroken = train(lstm_task(np.roll(IDS, 1), **settings), tmp_path / "unbroken")

    def interrupt(row):
        if row["epoch"] == 0.9:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(lstm_task(np.roll(IDS, 1), **settings), tmp_path / "broken", interrupt)
    seen = []
    assert (
        train(lstm_task(np.roll(IDS, 1), **settings), tmp_path / "broken", seen.append) == unbroken
    )
    assert [row["epoch"] for row in seen] == [0.9, 1]


def test_early_stopping_keeps_the_best_epoch(tmp_path):
    """Random text can only be memorised, so the validation loss soon rises."""
    changes = {"epochs": 200, "patience": 3, "checkpoints": list(range(200)), "warmup_share": 0.0}
    settings = STUDIES["domains"].training.model_copy(update=changes)
    model, held_out = from_stock(stock_model()), text([14] * 60)
    task = LanguageModelling(model, held_out.first(3), [held_out], settings, 16, 0, WORKER)
    history = train(task, tmp_path)
    best = loop.best_row(history)["epoch"]
    assert history[-1]["epoch"] == best + 3 < 200
    weights = [(tmp_path / n / "model.safetensors").read_bytes() for n in ("best", f"epoch_{best}")]
    assert weights[0] == weights[1]


def passage_task(architecture="bert", documents=30, dropout=0.0, **changes):
    settings = STUDIES["domains"].training.model_copy(update={"first_lengths": [], **changes})
    model, tokens = from_stock(stock_model(architecture, dropout)), text([14, 9, 30] * 20)
    return LanguageModelling(model, tokens.first(documents), [tokens], settings, 16, 0, WORKER)


@pytest.mark.parametrize("architecture", ["modernbert", "gpt_neox", "llama"])
def test_micro_batches_give_the_gradients_of_the_whole_batch(architecture):
    gradients = []
    for tokens, parts in ((None, 1), (50, 8)):
        task = passage_task(architecture, micro_batch_tokens=tokens)
        micro_batches, targets = next(task.batches(1, 0))
        assert len(micro_batches) >= parts
        loop.take_step(task.model, micro_batches, targets, [], Accelerator(cpu=True), None)
        gradients.append([weight.grad for weight in task.model.parameters()])
    torch.testing.assert_close(*gradients, atol=1e-6, rtol=0)


def test_the_papers_batch_is_divided_without_being_asked():
    tokens = MICRO_BATCH_VALUES / activation_count(12, 768, 3072, 12 * 512, 30522)
    assert 4 * 512 < tokens < 128 * 512 / 8


@pytest.mark.parametrize("documents", [6, 60])
def test_a_budget_gives_every_model_as_many_updates(documents, tmp_path, monkeypatch):
    steps, take_step = [], loop.take_step

    def counted(model, micro_batches, *rest):
        steps.append(len(micro_batches[0].lengths))
        take_step(model, micro_batches, *rest)

    monkeypatch.setattr(loop, "take_step", counted)
    task = passage_task(documents=documents, steps=20, epochs=3, batch_size=4, patience=1)
    assert [row["epoch"] for row in train(task, tmp_path)] == [0, 1, 2, 3]
    assert steps == [4] * 20


def test_the_rate_rises_stays_and_falls():
    task = passage_task(
        epochs=1, checkpoints=[], learning_rate=2.0, warmup_share=0.1, decay_share=0.5
    )
    rates = [task.learning_rate(1, done, []) for done in (0, 0.05, 0.3, 0.5, 0.75, 1)]
    assert rates == pytest.approx([0, 1, 2, 2, 1, 0])


def test_muon_takes_the_steps_of_torchs():
    torch.manual_seed(0)
    starts = [torch.randn(shape) for shape in ((24, 8), (8, 24), (8, 8))]
    ours, theirs = ([start.clone() for start in starts] for _ in range(2))
    optimizers = (
        Muon(dict.fromkeys(ours, 1), 0.01, 0.1, torch.float32),
        torch.optim.Muon(theirs, 0.01, 0.1, MOMENTUM, adjust_lr_fn="match_rms_adamw"),
    )
    for _ in range(5):
        for mine, other in zip(ours, theirs, strict=True):
            mine.grad = torch.randn_like(mine)
            other.grad = mine.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    for start, mine, other in zip(starts, ours, theirs, strict=True):
        # torch's works in bf16.
        assert (mine - other).norm() < 0.03 * (other - start).norm()


@pytest.mark.parametrize("architecture", ["bert", "modernbert", "gpt_neox", "llama"])
def test_resuming_with_muon_and_a_budget_gives_the_same_weights(
    architecture, tmp_path, monkeypatch
):
    monkeypatch.setattr(loop, "SAVE_SHARE", 1e9)
    settings = {"optimizer": "muon", "steps": 15, "epochs": 3, "batch_size": 16, "dropout": 0.1}
    train(passage_task(architecture, **settings), tmp_path / "unbroken")

    def interrupt(row):
        if row["epoch"] == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(passage_task(architecture, **settings), tmp_path / "broken", interrupt)
    train(passage_task(architecture, **settings), tmp_path / "broken")
    files = (tmp_path / name / "epoch_3/model.safetensors" for name in ("unbroken", "broken"))
    assert len({file.read_bytes() for file in files}) == 1


def transformer(architecture, context=8):
    model = StreamModel(architecture=architecture, width=16, layers=3, dropout=0.0, init_scale=0.2)
    return stream_language_model(model, 4, context, 0)


def test_a_transformer_on_a_stream_does_not_see_the_token_that_it_predicts(tmp_path):
    changes = {"epochs": 4, "steps": 8, "transformer_rate": 0.01}
    settings, accuracy = STUDIES["structure"].language_model.model_copy(update=changes), []
    for shift in (0, 2):
        stream = Stream(IDS, np.roll(IDS, shift), np.zeros_like(IDS))
        task = NextPrediction(transformer("gpt_neox"), stream, stream, settings, 0, WORKER, False)
        accuracy.append(train(task, tmp_path / str(shift))[-1]["val_accuracy"])
    assert accuracy[0] < 0.3
    assert accuracy[1] > 0.9


@pytest.mark.parametrize("architecture", ["gpt_neox", "llama"])
def test_a_transformer_reads_the_lstms_rows_with_half_a_window_behind(architecture):
    network, columns = transformer(architecture).network, Stream(IDS, IDS, IDS).columns(7, 21)
    runs = Runs(columns, context=8)
    sizes = [[len(batch[0]) for batch in runs.read(m)] for m in (network, Lstm(4, 4, 8, 1, 0))]
    assert sizes[0] == sizes[1] == [28] * 5 + [7]
    last = torch.cat([batch[-1] for batch in runs.read(network)]).cpu()
    window = Examples.whole([columns.ids[8:16, 3].tolist()])
    alone = network.cpu().states(window.batch(np.arange(1), torch.device("cpu"))[0])[-1]
    torch.testing.assert_close(last[3::7][12:16], alone[4:], atol=1e-5, rtol=0)


def test_training_stops_one_epoch_after_the_second_cut():
    task = lstm_task(IDS, stop_after_cuts=2, min_gain=0.03)
    history = [{"epoch": e, "val_loss": v} for e, v in enumerate([9, 5, 4.98, 4.5, 4.49, 4.4])]
    assert [task.learning_rate(0, 0, history[:end]) for end in range(2, 6)] == [20, 5, 5, 1.25]
    assert [task.stops_early(history[:end]) for end in range(2, 7)] == [False] * 4 + [True]
