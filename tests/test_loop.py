"""The loop, and the LSTM task on it."""

import numpy as np
import pytest
import torch
from accelerate import Accelerator
from domainlens.training.engine import loop
from helpers import smoke
from test_bert import stock_model, text

from domainlens.corpora.encoded.stream import Stream
from domainlens.models.architectures.configuration import from_stock
from domainlens.models.architectures.lstm import Lstm
from domainlens.models.checkpoints.streams import read_lstm, row_index
from domainlens.params import check_params
from domainlens.training.language_modelling import MaskedLanguageModelling
from domainlens.training.streams import NextPrediction

PARAMS = check_params(smoke())
WORKER = loop.Worker(torch.device("cpu"))
IDS = np.random.default_rng(0).integers(4, size=6000, dtype=np.int32)


def lstm_task(labels, **changes):
    torch.manual_seed(0)
    stream = Stream(IDS, labels, np.zeros_like(IDS))
    settings = PARAMS.structure.language_model.model_copy(update=changes)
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
    index = row_index(columns)
    assert np.array_equal(IDS[index["document"] - 1], index["token"])
    for layers in (1, 2):
        model = Lstm(4, 4, 8, layers, 0.9)
        first, second = (
            list(map(torch.cat, zip(*read_lstm(model, columns), strict=True))) for _ in range(2)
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
    settings = PARAMS.domains.training.model_copy(update=changes)
    model, held_out = from_stock(stock_model()), text([14] * 60)
    task = MaskedLanguageModelling(model, held_out.first(3), [held_out], settings, 16, 0, WORKER)
    history = train(task, tmp_path)
    best = loop.best_row(history)["epoch"]
    assert history[-1]["epoch"] == best + 3 < 200
    weights = [(tmp_path / n / "model.safetensors").read_bytes() for n in ("best", f"epoch_{best}")]
    assert weights[0] == weights[1]
