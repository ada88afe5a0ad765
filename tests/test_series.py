"""Checkpoints that the real Trainer wrote, followed by the command, in Python and in a study."""

import gzip
import json
import re
import shutil
import tracemalloc
from itertools import islice
from pathlib import Path

import numpy as np
import oracles
import pytest
import torch
from browsing import use_everything
from helpers import ROOT, Study, command, command_json
from huggingface_hub import hf_hub_download
from peft import LoraConfig, get_peft_model
from tokenizers import ByteLevelBPETokenizer
from torch.nn import functional
from transformers import (
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForMaskedLM,
    AutoTokenizer,
    BertConfig,
    DataCollatorForLanguageModeling,
    GPT2Config,
    LlamaConfig,
    PreTrainedTokenizerFast,
    Trainer,
    TrainingArguments,
)

import domainlens as dl
from domainlens.analysis.stored.between_domains import standing_out
from domainlens.corpora.chats import Chat
from domainlens.corpora.readers.synthetic import synthetic_documents
from domainlens.corpora.tokenizer import train_tokenizer
from domainlens.errors import InputError
from domainlens.models.checkpoints.encoding import encode
from domainlens.studies.series.reading.listing import list_checkpoints
from domainlens.studies.series.report.findings import findings

EVERY = {
    topic: [
        " ".join(w for s in document for w, _ in s)
        for document in synthetic_documents(topic, 260, 3)
    ]
    for topic in ("news", "sport", "=<b>$law$")
}
TEXTS = {topic: texts[:60] for topic, texts in EVERY.items()}
ALL = [text for texts in TEXTS.values() for text in texts]
TEMPLATE = "{% for m in messages %}<|{{ m.role }}|> {{ m.content }}<|end|>{% endfor %}"


def train(model, tokenizer, texts, folder, steps, every, rate):
    arguments = TrainingArguments(
        folder,
        max_steps=steps,
        save_steps=every,
        learning_rate=rate,
        use_cpu=True,
        report_to=[],
        disable_tqdm=True,
    )
    rows = [tokenizer(text, truncation=True, max_length=64) for text in texts]
    collate = DataCollatorForLanguageModeling(tokenizer, mlm=False)
    Trainer(model, arguments, collate, rows, processing_class=tokenizer).train()


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A base, and two fine-tunings on `sport` that leave its layers 0 and 1 as they are."""
    folder, pieces = tmp_path_factory.mktemp("runs"), ByteLevelBPETokenizer()
    special = ["<|end|>", "<|user|>", "<|assistant|>"]
    pieces.train_from_iterator(ALL, 600, special_tokens=special, show_progress=False)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=pieces._tokenizer, pad_token="<|end|>")
    tokenizer.chat_template = TEMPLATE
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    base = AutoModelForCausalLM.from_config(
        LlamaConfig(vocab_size=600, num_hidden_layers=3, **sizes)
    )
    mixed = [text for texts in EVERY.values() for text in texts[60:160]]
    train(base, tokenizer, mixed, folder / "before", 120, 1000, 0.01)
    base.save_pretrained(folder / "base")
    tokenizer.save_pretrained(folder / "base")
    full, adapted = (AutoModelForCausalLM.from_pretrained(folder / "base") for _ in range(2))
    for frozen in (full.model.embed_tokens, full.model.layers[0]):
        frozen.requires_grad_(False)
    lora = LoraConfig(
        task_type="CAUSAL_LM", target_modules=["up_proj", "down_proj"], layers_to_transform=[1, 2]
    )
    train(full, tokenizer, EVERY["sport"][160:], folder / "full", 30, 10, 0.003)
    train(
        get_peft_model(adapted, lora),
        tokenizer,
        EVERY["sport"][160:],
        folder / "lora",
        30,
        10,
        0.02,
    )
    rows = (json.dumps({"text": t, "domain": name}) for name, texts in TEXTS.items() for t in texts)
    (folder / "text.jsonl").write_text("\n".join(rows))
    return folder


@pytest.mark.parametrize("run", ["full", "lora"])
def test_the_page_names_the_tuned_domain_and_the_frozen_layers(runs, run, here, browser):
    rows = command_json("series", runs / "base", runs / run, "--text", runs / "text.jsonl")
    assert list(rows[0])[:7] == [
        "step",
        "checkpoint",
        "reference",
        "layer",
        "domain",
        "measure",
        "score",
    ]
    assert list(dict.fromkeys(row["step"] for row in rows)) == [0, 10, 20, 30]
    assert {row["domain"] for row in rows} == {None, *TEXTS}
    assert len({row["rows"] for row in rows if row["domain"]}) == 1
    for row in (row for row in rows if row["step"] == 30 and row["reference"] == "first"):
        assert (row["score"] == row["low"] == 1) == (row["layer"] < 2)
    page = browser.open("reports/series/index.html")
    said = page.inner_text(".findings")
    assert "exactly no change in layers 0 and 1." in said
    assert "The loss fell more on sport than" in said
    assert "No more is left" not in said
    losses = {row["step"]: row["loss"] for row in rows if row["domain"] is None}
    assert f"from {losses[0]:.3f} at base to {losses[30]:.3f} at step 30" in said
    if run == "full":
        use_everything(page)


def test_random_splits_name_no_domain(runs):
    named = 0
    for seed in range(10):
        dealt = np.random.default_rng(seed).permutation(ALL).reshape(3, -1).tolist()
        sources, text = (
            [runs / "base", runs / "full/checkpoint-30"],
            dict(zip("abc", dealt, strict=True)),
        )
        tests = dl.compare_series(sources, text, layers=[-1]).between_domains
        named += any(len(standing_out(tests, name)) for name in ("loss", "divergence", "layers"))
    assert named <= 1


def test_the_tables_equal_a_plain_loop(runs):
    folders, texts = [runs / "base", runs / "full/checkpoint-30"], ALL[::6]
    found = dl.compare_series(folders, texts, keep_outliers=True)
    tokenizer, states, predicted = AutoTokenizer.from_pretrained(folders[0]), [], []
    ids = [tokenizer(text, return_tensors="pt").input_ids for text in texts]
    for model in map(AutoModelForCausalLM.from_pretrained, folders):
        with torch.no_grad():
            outputs = [model(row, output_hidden_states=True) for row in ids]
        states.append(torch.cat([output.hidden_states[3][0] for output in outputs]))
        predicted.append(torch.cat([output.logits[0, :-1] for output in outputs]).log_softmax(1))
    targets = torch.cat([row[0, 1:] for row in ids])
    losses = [functional.nll_loss(side, targets).item() for side in predicted]
    assert found.losses["loss"].tolist() == pytest.approx(losses, abs=1e-4)
    assert len(targets) < 2048  # so the sample is all of them
    divergence = functional.kl_div(*predicted[::-1], log_target=True, reduction="batchmean").item()
    assert found.losses["divergence"].tolist() == pytest.approx([0, divergence], abs=1e-4)
    wanted = oracles.svcca(*(side.numpy() for side in states))
    assert found.grid("first", "score").loc[3, 30] == pytest.approx(wanted, abs=1e-5)
    unit = functional.normalize(states[1].double())
    cosine = ((unit @ unit.T).sum() - len(unit)) / (len(unit) * (len(unit) - 1))
    assert found.geometry["cosine"].iloc[-1] == pytest.approx(cosine.item(), abs=1e-5)
    floors = found.scores.query("measure == 'svcca' and layer == 0")
    assert (floors["floor"] > 1.5 * floors["chance"]).all() and (floors["floor"] < 0.6).all()
    assert found.plot().lines and "checkpoints of a llama" in found._repr_html_()


def test_two_models_get_the_same_losses_and_the_same_domain(runs, here, browser):
    command("models", runs / "base", runs / "full/checkpoint-30", "--text", runs / "text.jsonl")
    page = browser.open("reports/models/index.html")
    assert "The second model gains more on sport" in page.inner_text(".findings")
    assert "exactly the same states in layers 0 and 1" in page.inner_text(".findings")
    use_everything(page)


def test_a_masked_model_has_a_loss_and_a_bare_one_has_none(here):
    for step in (1, 2):
        torch.manual_seed(step)
        shape = BertConfig(
            vocab_size=200, hidden_size=16, num_hidden_layers=1, num_attention_heads=2
        )
        for name, loader in (("masked", AutoModelForMaskedLM), ("bare", AutoModel)):
            loader.from_config(shape).save_pretrained(folder := here / name / f"step{step}")
            train_tokenizer(ALL, 200, [], True, folder)
    losses = dl.compare_series("masked", ALL).losses
    assert losses["loss"].tolist() == pytest.approx([np.log(200)] * 2, abs=0.05)
    assert losses["divergence"][0] == 0 < losses["divergence"][1]
    Path("text.txt").write_text("\n".join(ALL))
    assert {row["loss"] for row in command_json("series", "bare", "--text", "text.txt")} == {None}


def test_broken_checkpoints_are_named_and_identical_ones_too(runs, here):
    run = shutil.copytree(runs / "full", here / "run")
    for step in (1, 35, 40, 50):
        shutil.copytree(run / "checkpoint-30", folder := run / f"checkpoint-{step}")
        (folder / "trainer_state.json").unlink()
    AutoModel.from_config(GPT2Config(n_embd=8, n_layer=1, n_head=1)).save_pretrained(
        run / "checkpoint-1"
    )
    weights = run / "checkpoint-40/model.safetensors"
    weights.write_bytes(weights.read_bytes()[:5000])
    diverged = AutoModelForCausalLM.from_pretrained(run / "checkpoint-50")
    diverged.model.norm.weight.data[0] = torch.nan
    diverged.save_pretrained(run / "checkpoint-50")
    (run / "checkpoint-60").mkdir()
    said = command("series", "run", "--text", runs / "text.jsonl", "--layers", "-1")
    assert re.findall(r"checkpoint-(\d+) is left out", said) == ["1", "40", "50", "60"]
    assert "it is a gpt2 of 1 layers" in said and "may have diverged" in said
    assert "checkpoint-30 and checkpoint-35 are identical" in said
    with pytest.raises(InputError, match="needs two checkpoints"):
        dl.compare_series("run/checkpoint-10", ALL)


@pytest.mark.parametrize(
    ("names", "steps"),
    [
        (["step1000", "step2", "step16k"], [2, 1000, 16000]),
        (["pythia-14m", "ckpt_7", "global_step30", "final"], [0, 7, 30, 31]),
        (["llama-3.2-1b", "tuned"], [0, 1]),
        (["stage1-step500-tokens3B", "900"], [500, 900]),
    ],
)
def test_steps_are_read_from_names(here, names, steps):
    for name in names:
        Path(name).mkdir()
    assert [entry.step for entry in list_checkpoints(names, [], here)] == steps
    assert [entry.step for entry in list_checkpoints(["org/model"], names, here)] == steps


def test_pythia_gives_the_figures_of_a_plain_loop(shared):
    name, steps = "EleutherAI/pythia-14m", ["step0", "step1", "step16000", "step143000"]
    try:
        for step in steps:
            hf_hub_download(name, "config.json", revision=step)
    except OSError:
        pytest.skip("Pythia's revisions on the Hugging Face hub are out of reach")
    with gzip.open(shared / "amazon_text/books/positive.txt.gz", "rt", encoding="utf-8") as file:
        reviews = [line.strip() for line in islice(file, 100)]
    found = dl.compare_series(name, reviews, revisions=steps, max_length=128, layers=[-1])
    assert found.losses["loss"].tolist() == pytest.approx([11.03, 11.03, 4.88, 4.86], abs=0.03)
    assert found.geometry["cosine"].tolist()[2:] == pytest.approx([0.34, 0.99], abs=0.01)
    said = " ".join(sentence for sentence, _ in findings(found))
    for words in ("step0 and step1 are identical", "Layer 6 collapses", "No more is left"):
        assert words in said


def test_memory_does_not_grow_with_the_checkpoints(runs, here):
    model, peaks = AutoModelForCausalLM.from_pretrained(runs / "base"), []
    for step in range(1, 13):
        model.model.embed_tokens.weight.data += 0.01 * torch.randn(600, 32)
        model.save_pretrained(f"step{step}")
    for count in (5, 5, 12):
        tracemalloc.start()
        steps = [f"step{step}" for step in range(1, count + 1)]
        dl.compare_series(steps, EVERY["news"], tokenizer=runs / "base", layers=[1])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_a_response_is_found_even_where_the_prompt_has_its_words(runs):
    tokenizer = AutoTokenizer.from_pretrained(runs / "base")
    turns = [("human", "say the user"), ("gpt", "user"), ("User", "more"), (" Model:", "the end .")]
    (found,) = encode(tokenizer, [Chat.of({"from": r, "value": v} for r, v in turns)], 512)
    ids = np.array(found.ids)
    assert tokenizer.decode(ids[found.places]).split() == ["user", "the", "end", "."]
    assert tokenizer.decode(ids[: found.places[0]]).strip().endswith("<|end|><|assistant|>")


def test_chats_give_rows_for_their_responses_alone(runs, here):
    chats = [
        [{"role": "user", "content": asked}, {"role": "assistant", "content": answer}]
        for asked, answer in zip(ALL[:80], ALL[80:160], strict=True)
    ]
    Path("chats.jsonl").write_text("\n".join(json.dumps({"messages": chat}) for chat in chats))
    tokenizer = AutoTokenizer.from_pretrained(runs / "base")
    tokens = sum(len(tokenizer(f" {answer}").input_ids) for answer in ALL[80:160])
    pair, options = (
        [runs / "base", runs / "full/checkpoint-30"],
        ["--text", "chats.jsonl", "--keep-outliers"],
    )
    for name in ("series", "models"):
        assert {row["rows"] for row in command_json(name, *pair, *options)} == {tokens}
        assert {row["rows"] for row in command_json(name, *pair, *options, "--pool", "last")} == {
            80
        }
    assert dl.compare_models(*pair, chats, plain=True, keep_outliers=True).rows == tokens


def test_the_walk_through_runs_as_written(runs, tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/series.md").read_text(), re.DOTALL)
    start, more = (block for block in blocks if "git commit" in block or "diff" in block)
    shutil.copytree(runs / "base", tmp_path / "base")
    shutil.copytree(runs / "full", tmp_path / "output", ignore=lambda *_: ["checkpoint-30"])
    shutil.copy(runs / "text.jsonl", tmp_path / "held_out.jsonl")
    Study(tmp_path).run("sh", "-ec", start)
    study = Study(tmp_path / "my-series")
    assert "exactly no change in layers 0 and 1" in (study / "reports/index.html").read_text()
    assert not study.run("git", "status", "--porcelain")
    study.run("git", "grep", "--quiet", ALL[0], fails=True)

    # The training goes on, and the Trainer deletes its oldest checkpoint.
    shutil.copytree(runs / "full/checkpoint-30", tmp_path / "output/checkpoint-30")
    shutil.rmtree(tmp_path / "output/checkpoint-10")
    assert "has 4 checkpoints. New: checkpoint-30." in study.run("sh", "-ec", more)
    assert "Step by step" in (study / "reports/diff.html").read_text()
    tables = dl.load(study.folder).series
    (run,) = (
        r
        for r in study.runs(study="series", kind="comparison")
        if r.info.run_name.startswith("first sport") and r.data.tags["domainlens.current"] == "true"
    )
    logged = study.client().get_metric_history(run.info.run_id, "loss")
    losses = tables.losses.query("domain == 'sport'")
    assert {p.step: p.value for p in logged} == pytest.approx(
        dict(losses[["step", "loss"]].to_numpy())
    )

    # A colleague has the stored states, and none of the checkpoints.
    study.commit()
    for name in ("base", "output"):
        shutil.rmtree(tmp_path / name)
    (tmp_path / "held_out.jsonl").unlink()
    clone = study.git_clone(tmp_path / "clone")
    clone.run("dvc", "cache", "dir", "--local", study / ".dvc/cache")
    clone.run("dvc", "checkout")
    clone.run("dvc", "repro", "--force", "--single-item", "series_states", "series_tables")
    assert not clone.run("git", "status", "--porcelain", "reports")
    clone.set({"series.reading.max_length": 20})
    assert "not here to be read again" in clone.run("dvc", "repro", fails=True)
    assert (clone / "data/series/states/step_10/layer_0.npy").exists()
