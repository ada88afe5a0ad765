import runpy
import shutil
import tracemalloc

import numpy as np
import oracles
import pytest
import torch
from helpers import ROOT, command_json
from matplotlib.figure import Figure
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoModel, AutoTokenizer, BertConfig, GPT2Config, PreTrainedTokenizerFast

import domainlens as dl
from domainlens.corpora.readers.synthetic import synthetic_documents
from domainlens.corpora.tokenizer import train_tokenizer
from domainlens.models.checkpoints.alignment import align
from domainlens.models.checkpoints.reader import Reader, Source

TEXTS = {
    topic: [
        " ".join(word for sentence in document[: 1 + number % 4] for word, _ in sentence)
        for number, document in enumerate(synthetic_documents(topic, 50, 4))
    ]
    for topic in ("=first", "<b>$second$")
}
ALL = [text for texts in TEXTS.values() for text in texts]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    torch.manual_seed(0)
    for name, width, depth in (("bert", 16, 2), ("deep", 24, 4)):
        shape = BertConfig(
            vocab_size=150,
            hidden_size=width,
            num_hidden_layers=depth,
            num_attention_heads=2,
            intermediate_size=32,
        )
        AutoModel.from_config(shape).save_pretrained(folder / name)
        train_tokenizer([*ALL, "café"], 150, [], True, folder / name)
    pieces = ByteLevelBPETokenizer()
    pieces.train_from_iterator(ALL, vocab_size=400, show_progress=False)
    gpt = AutoModel.from_config(
        GPT2Config(vocab_size=400, n_embd=16, n_layer=2, n_head=2, n_positions=64)
    )
    for name in ("gpt", "sink"):
        gpt.save_pretrained(folder / name)
        PreTrainedTokenizerFast(
            tokenizer_object=pieces._tokenizer, padding_side="left"
        ).save_pretrained(folder / name)
        gpt.wpe.weight.data[0, 3] = 100
    return folder


def unbatched(folder, layer, ends=1):
    """`ends` special tokens stand before and after each document."""
    model, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    most = model.config.max_position_embeddings
    with torch.no_grad():
        ids = (torch.tensor([tokenizer(text).input_ids[:most]]) for text in ALL)
        states = [model(i, output_hidden_states=True).hidden_states[layer][0] for i in ids]
    return np.concatenate([rows[ends : len(rows) - ends] for rows in states])


def test_scores_equal_those_of_unpadded_states(models):
    found = dl.compare_models(models / "bert", models / "deep", TEXTS)
    x, y = unbatched(models / "bert", 1), unbatched(models / "deep", 2)
    rows = found.scores.set_index(["layer", "layer_b", "measure"])
    for name in ("svcca", "procrustes"):
        assert rows.score[1, 2, name] == pytest.approx(oracles.ORACLES[name](x, y), abs=1e-5)
    assert (found.unit, found.rows, len(found.matrix)) == ("token", len(x), 15)
    assert found.matrix.set_index(["layer", "layer_b"]).score[1, 2] == pytest.approx(
        rows.score[1, 2, "svcca"], abs=1e-5
    )
    assert (
        rows.held_out_words[1, 2, "svcca"]
        < rows.held_out[1, 2, "svcca"]
        < rows.score[1, 2, "svcca"]
    )
    assert set(found.domains["domain"]) == set(TEXTS)


@pytest.mark.parametrize("name", ["bert", "gpt"])
def test_a_model_against_itself_scores_one(models, name):
    assert dl.compare_models(models / name, models / name, ALL).scores[
        "score"
    ].tolist() == pytest.approx([1] * 12)


def test_batch_size_changes_nothing(models):
    one, many = (
        dl.compare_models(models / "gpt", models / "bert", ALL, batch_size=size) for size in (1, 32)
    )
    assert one.unit == "word"
    columns = ["score", "held_out", "held_out_words", "rows"]
    assert one.scores[columns].to_numpy() == pytest.approx(
        many.scores[columns].to_numpy(), abs=1e-4
    )


def test_huge_rows_are_left_out_and_counted(models):
    found = dl.compare_models(models / "sink", models / "sink", ALL, plain=True)
    assert (found.outliers, found.scores["kept_a"].min() > 5) == (len(ALL), True)
    kept = dl.compare_models(models / "sink", models / "sink", ALL, plain=True, keep_outliers=True)
    assert kept.scores["kept_a"].min() == 1


def test_compare_gives_what_models_gives_on_huge_rows(models, here):
    sink = shutil.copytree(models / "sink", here / "other")
    model = AutoModel.from_pretrained(sink)
    torch.manual_seed(0)
    model.wte.weight.data += 0.02 * torch.randn_like(model.wte.weight)
    model.save_pretrained(sink)
    for name, folder in (("x", models / "sink"), ("y", sink)):
        np.save(name, unbatched(folder, 1, ends=0))
    for flags in ([], ["--keep-outliers"]):
        found = dl.compare_models(
            models / "sink", sink, ALL, layers=[1], plain=True, keep_outliers=bool(flags)
        )
        files = command_json("compare", "x.npy", "y.npy", *flags)
        assert files["cka"]["outliers"] == found.outliers == (0 if flags else len(ALL))
        assert found.scores["score"].tolist() == pytest.approx(
            [files[name]["score"] for name in found.scores["measure"]], abs=1e-4
        )


@pytest.mark.parametrize("max_length", [64, 12])
def test_two_tokenizers_line_up_by_word(models, max_length):
    text, readers = (
        "  Café  the 🙂 bibabo.\tof",
        [Reader(Source.of(models / n), max_length) for n in ("gpt", "bert")],
    )
    found = align(text, *(reader.encode([text])[0] for reader in readers), by_token=False)
    words = ["café", "the", "🙂", "bibabo", ".", "of"]
    assert found.words == (words if max_length == 64 else words[:3])
    for side, ranges in zip(found.sides, found.ranges, strict=True):
        spans = (text[side.spans[first, 0] : side.spans[end - 1, 1]] for first, end in ranges)
        assert [span.strip().lower() for span in spans] == found.words


def test_mistakes_are_named(models):
    with pytest.raises(ValueError, match=r"no layer 'output'.*0, 1, 2"):
        dl.compare_models(models / "bert", models / "bert", ALL, layers=["output"])
    with pytest.raises(ValueError, match="could not load"):
        dl.compare_models(models, models / "bert", ALL)


def test_the_command_writes_a_page(models, here):
    rows = [f"{text},{topic}" for topic, texts in TEXTS.items() for text in texts]
    (here / "text.csv").write_text("\n".join(["text,domain", *rows]))
    found = command_json(
        "models", models / "bert", models / "gpt", "--text", "text.csv", "--layers", "0,-1"
    )
    assert {(row["layer"], row["layer_b"]) for row in found} == {(0, 0), (2, 2)}
    assert list(found[0])[:4] == ["layer", "layer_b", "measure", "score"]
    assert (here / "reports/models/heat_map.pdf").exists()
    assert "\n'=first," in (here / "reports/models/domains.csv").read_text()


def test_a_comparison_shows_and_plots_itself(models):
    found = dl.compare_models(models / "bert", models / "deep", ALL)
    lines = {line.get_label(): line for line in found.plot(Figure().subplots()).lines}
    cka = found.scores[found.scores["measure"] == "cka"]
    assert lines["cka"].get_ydata().tolist() == cka["held_out"].tolist()
    assert f"{cka['score'].iloc[0]:.4f}" in found._repr_html_()


def test_too_few_rows_for_the_heat_map_still_give_a_page(models, here):
    (here / "short.txt").write_text("\n".join(ALL[:12]))
    arguments = [models / "deep", models / "deep", "--text", "short.txt", "--max-length", 4]
    found = {row["measure"]: row for row in command_json("models", *arguments, "--layers", 1)}
    assert found["cka"]["score"] == pytest.approx(1)
    assert "too few" in found["pwcca"]["note"]
    assert (here / "reports/models/index.html").exists()


def test_the_example_runs(models, here, monkeypatch, capsys):
    (here / "text.txt").write_text("\n".join(ALL))
    monkeypatch.setattr("sys.argv", ["", str(models / "bert"), str(models / "deep"), "text.txt"])
    found = runpy.run_path(ROOT / "examples/two_models.py")
    real = found["mask"].bool()
    wanted = oracles.svcca(found["xs"][-1][real], found["ys"][-1][real])
    assert found["matrix"].scores[-1, -1] == pytest.approx(wanted, abs=1e-5)
    assert "p = " in capsys.readouterr().out
    assert (here / "layers.png").exists()


def test_the_floor_is_that_of_random_weights_and_far_above_chance(models):
    found = dl.compare_models(models / "bert", models / "bert", ALL, layers=[0]).scores
    (row,) = found[found["measure"] == "svcca"].to_dict("records")
    other = dl.compare_models(models / "bert", models / "deep", ALL, layers=[0], plain=True)
    assert row["note"] == "identical" and row["low"] == 1
    assert 2 * row["chance"] < row["floor_held_out"] < row["floor"] < other.scores["score"][0]


@pytest.mark.parametrize("pool", ["last", "mean"])
def test_a_row_for_each_document(models, pool):
    found = dl.compare_models(models / "gpt", models / "sink", ALL, pool=pool, keep_outliers=True)
    tokenizer = AutoTokenizer.from_pretrained(models / "gpt")
    ends = np.cumsum([len(tokenizer(text).input_ids[:64]) for text in ALL])
    x, y = (
        np.array([d[-1] if pool == "last" else d.mean(0) for d in np.split(rows, ends[:-1])])
        for rows in (unbatched(models / name, 1, ends=0) for name in ("gpt", "sink"))
    )
    scores = found.scores.set_index(["layer", "measure"])["score"]
    assert (found.unit, found.rows) == ("document", len(ALL))
    assert scores[1, "procrustes"] == pytest.approx(oracles.ORACLES["procrustes"](x, y), abs=1e-5)


def test_half_precision_weights_stay_so_and_give_float32_states(models, here):
    for name, kind in (("half", torch.bfloat16), ("whole", torch.float32)):
        model = AutoModel.from_pretrained(models / "bert").bfloat16().to(kind)
        model.save_pretrained(shutil.copytree(models / "bert", here / name))
    assert {w.dtype for w in Reader(Source.of("half"), 64).model.parameters()} == {torch.bfloat16}
    assert set(dl.compare_models("half", "whole", ALL, plain=True).scores["note"]) == {"identical"}


def test_more_layers_take_no_more_memory(models, here, monkeypatch):
    monkeypatch.setattr("domainlens.similarity.layer_matrix.PASS_BYTES", 1 << 20)
    peaks = []
    for depth in (2, 2, 8):
        shape = BertConfig(
            vocab_size=150, hidden_size=64, num_hidden_layers=depth, num_attention_heads=2
        )
        folder = shutil.copytree(models / "bert", here / str(len(peaks)))
        AutoModel.from_config(shape).save_pretrained(folder)
        tracemalloc.start()
        dl.compare_models(folder, models / "deep", ALL)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.25 * peaks[1]
