"""A score is given only for the model that was meant, read with the tokenizer it was trained on."""

import json
import os
import shutil
import subprocess
import sys
import threading
from functools import partial
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import oracles
import peft
import pytest
import torch
import transformers as hf
from helpers import command_json
from safetensors.torch import load_file, save_file
from tokenizers import ByteLevelBPETokenizer

import domainlens as dl
from domainlens.corpora.readers.synthetic import synthetic_documents
from domainlens.errors import InputError
from domainlens.models.architectures.saving import save_checkpoint
from domainlens.models.checkpoints.checkpoint import Checkpoint
from domainlens.models.checkpoints.pretrained import pretrained_network

TEXT = [" ".join(word for word, _ in document[0]) for document in synthetic_documents("a", 40, 4)]
VOCABULARY = 320
SHAPE = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2}
SHAPE |= {"num_hidden_layers": 2, "vocab_size": VOCABULARY, "initializer_range": 0.2}


def pieces(size=VOCABULARY):
    trained = ByteLevelBPETokenizer()
    trained.train_from_iterator(TEXT, vocab_size=size, show_progress=False)
    return hf.PreTrainedTokenizerFast(tokenizer_object=trained._tokenizer)


TOKENIZER = pieces()


def llama(seed=0, kind=hf.LlamaForCausalLM, **changes):
    torch.manual_seed(seed)
    return kind(hf.LlamaConfig(**SHAPE | changes)).eval()


def t5(kind=hf.T5ForConditionalGeneration):
    torch.manual_seed(0)
    shape = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 2}
    return kind(hf.T5Config(vocab_size=VOCABULARY, **shape)).eval()


def save(model, folder, tokenizer=TOKENIZER):
    model.save_pretrained(folder)
    if tokenizer is not None:
        tokenizer.save_pretrained(folder)
    return folder


def save_bin(model, folder):
    Path(save(model, folder), "model.safetensors").unlink()
    torch.save(model.state_dict(), Path(folder, "pytorch_model.bin"))


def edit_json(path, **changes):
    Path(path).write_text(json.dumps(json.loads(Path(path).read_text()) | changes))


def states(model, layer=-1):
    """By the model's own forward pass, one unpadded document at a time."""
    with torch.no_grad():
        read = partial(model, output_hidden_states=True)
        outputs = (read(torch.tensor([TOKENIZER(text).input_ids])) for text in TEXT)
        return np.concatenate([output.hidden_states[layer][0] for output in outputs])


def expected(a, b):
    return pytest.approx(oracles.procrustes(states(a), states(b)), abs=1e-5)


def score(a, b, **options):
    found = dl.compare_models(a, b, TEXT, plain=True, layers=[-1], **options)
    return found.scores.set_index("measure").score["procrustes"]


def refused(cause, *models, text=TEXT, **options):
    with pytest.raises(InputError, match=cause) as error:
        dl.compare_models(*models, text, plain=True, **options)
    assert "\n" not in str(error.value)


def adapted(model, **options):
    torch.manual_seed(1)
    options = {"target_modules": ["q_proj", "v_proj"], "init_lora_weights": False} | options
    return peft.get_peft_model(model, peft.LoraConfig(r=4, **options)).eval()


@pytest.fixture
def base(here):
    return save(llama(), "base")


def test_a_trainer_checkpoint_takes_its_parents_tokenizer(here):
    save(t5(), "run")
    save(t5(), "run/checkpoint-500", None)
    found = dl.compare_models("run", "run/checkpoint-500", TEXT, plain=True)
    assert found.scores["score"].tolist() == pytest.approx([1] * 12)
    assert f"with the tokenizer of '{here / 'run'}'" in found.summary


def test_a_missing_tokenizer_is_named_and_never_made_up(here):
    save(t5(), "run")
    save(t5(), "run/unrelated", None)
    refused("--tokenizer", "run", "run/unrelated")
    Path("text.txt").write_text("\n".join(TEXT))
    rows = command_json(
        "models", "run", "run/unrelated", "--text", "text.txt", "--plain", "--tokenizer", "run"
    )
    assert [row["score"] for row in rows] == pytest.approx([1] * 12)


def test_one_tokenizer_fills_a_gap_and_two_replace(base):
    save(llama(), "other", pieces(280))
    assert score("base", "other", tokenizer="base") < 0.99
    assert score("base", "other", tokenizer=["base", "base"]) == pytest.approx(1)


def test_unknown_tokens_get_no_score(here):
    save(t5(), "run")
    save(t5(), "empty", None)
    hf.AutoTokenizer.from_pretrained("empty").save_pretrained("empty")
    refused("as unknown tokens", "run", "empty")


@pytest.mark.parametrize("place", ["alone", "beside its base", "without a tokenizer"])
def test_an_adapter_is_applied(base, place):
    tuned = adapted(hf.AutoModelForCausalLM.from_pretrained(base), task_type="CAUSAL_LM")
    save(tuned, "adapter", None if place == "without a tokenizer" else TOKENIZER)
    if place == "beside its base":
        shutil.copytree(base, "adapter", dirs_exist_ok=True)
        edit_json("adapter/adapter_config.json", base_model_name_or_path="/moved/away")
    assert 0.99 > score(base, "adapter") == expected(llama(), tuned)


@pytest.mark.filterwarnings("ignore:Setting `save_embedding_layers`")
def test_adapters_of_other_tasks_and_with_added_tokens(base):
    classifier = hf.AutoModelForSequenceClassification.from_pretrained(base, num_labels=3)
    grown = hf.AutoModelForCausalLM.from_pretrained(base)
    grown.resize_token_embeddings(VOCABULARY + 8, mean_resizing=False)
    tuned = {
        "classifier": adapted(classifier, task_type="SEQ_CLS"),
        "no task": adapted(hf.AutoModel.from_pretrained(base), use_dora=True),
        "grown": adapted(grown, task_type="CAUSAL_LM", modules_to_save=["embed_tokens"]),
    }
    for name, model in tuned.items():
        assert score(base, save(model, name)) == expected(llama(), model), name


def test_an_adapter_that_cannot_be_applied_whole_is_refused(base):
    load = partial(hf.AutoModelForCausalLM.from_pretrained, base)
    save(adapted(load(), task_type="CAUSAL_LM"), "adapter")
    edit_json("adapter/adapter_config.json", target_modules=["q_proj"])
    refused("does not fit its base model at .*v_proj", base, "adapter")
    edit_json("adapter/adapter_config.json", base_model_name_or_path="/moved/away")
    refused("base_model_name_or_path", base, "adapter")
    prompt = peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2)
    prompted = peft.get_peft_model(load(), prompt)
    refused("adds to the input", base, save(prompted, "prompt"))
    refused("adds to the input", base, (prompted, TOKENIZER))


def test_models_in_memory_score_as_saved_and_stay_as_they_were(base):
    first, tuned = llama().train(), adapted(llama(), task_type="CAUSAL_LM")
    assert score((first, TOKENIZER), (tuned, TOKENIZER)) == expected(llama(), tuned)
    assert first.training and all(weight.requires_grad for weight in first.parameters())
    assert TOKENIZER.backend_tokenizer.truncation is None
    half = llama().bfloat16()
    assert score((half, TOKENIZER), save(half, "half")) == pytest.approx(1, abs=1e-4)
    assert half.dtype == torch.bfloat16
    refused("as a pair", first, base)


def test_an_encoder_only_t5_is_read(here):
    save(t5(), "whole")
    save(hf.T5EncoderModel.from_pretrained("whole"), "encoder")
    assert score("whole", "encoder") == pytest.approx(1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"vocab_size": 300}, r"\(320, 16\).*\(300, 16\).*vocab_size"),
        ({"num_hidden_layers": 3}, "lacks weights such as layers.2"),
        ({"num_hidden_layers": 1}, "layers.1.*has no place"),
        ({"hidden_size": 1 << 28}, "GB of memory"),
        ({"hidden_size": "wide"}, "could not load"),
        ({"model_type": "own", "auto_map": {"AutoConfig": "code.Own"}}, "could not load"),
    ],
)
def test_a_config_that_does_not_fit_the_weights(base, change, cause):
    edit_json(Path(save(llama(), "stale"), "config.json"), **change)
    refused(cause, base, "stale")


def test_a_base_beside_its_adapter_is_checked_too(base):
    save(adapted(llama(), task_type="CAUSAL_LM"), save(llama(), "both"))
    weights = load_file(f"{base}/model.safetensors")
    del weights["model.norm.weight"]
    save_file(weights, "both/model.safetensors", {"format": "pt"})
    refused("'both' lacks weights", base, "both")


def test_a_studys_start_is_checked_alike(base):
    with pytest.raises(InputError, match="vocab_size"):
        pretrained_network(base, hf.LlamaConfig(**SHAPE | {"vocab_size": 300}), seed=0)


def test_other_mistakes_are_one_line(base):
    refused("has 320 tokens.*embeddings for 300", base, save(llama(vocab_size=300), "small"))
    refused("no revisions", base, "base@step1")
    refused("no folder", base, "./absent")
    weights = Path(save(llama(), "cut"), "model.safetensors")
    weights.write_bytes(weights.read_bytes()[:-100])
    refused("could not load 'cut'", base, "cut")


def test_pickled_weights_are_read_as_tensors_alone(base):
    save_bin(llama(), "old")
    assert score(base, "old") == pytest.approx(1)

    class Code:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    torch.save({"model.norm.weight": Code()}, "old/pytorch_model.bin")
    refused("no code in them is run", base, "old")
    assert not Path("ran").exists()


class Hub(BaseHTTPRequestHandler):
    """The part of the hub's protocol that downloads use, over hub/OWNER/NAME/REVISION/."""

    def do_GET(self):
        self.server.asked.append(self.path)
        name, _, rest = self.path[1:].partition("/resolve/")
        revision, _, file = rest.partition("/")
        folders = {commit(folder): folder for folder in Path("hub", name).glob("*")}
        folder = folders.get(revision, Path("hub", name, revision))
        found = bool(file) and (folder / file).is_file()
        body = (folder / file).read_bytes() if found else b""
        self.send_response(200 if found else 404)
        if file and not found:
            known = folder.is_dir()
            self.send_header("X-Error-Code", "EntryNotFound" if known else "RevisionNotFound")
        if "/tree/" in self.path:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("X-Repo-Commit", commit(folder))
        self.send_header("ETag", sha1(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_POST = do_GET

    def log_message(self, *_):
        pass


def commit(folder):
    return sha1(bytes(folder)).hexdigest()


NOTEBOOK = """
import json, sys, threading, numpy, psutil, domainlens as dl
from domainlens.models.checkpoints.checkpoint import open_checkpoint
open_checkpoint("own")
found = {"own needs transformers": "transformers" in sys.modules}
for other in ("lab/model@step1", "lab/adapter@v2", "lab/model@absent"):
    try:
        rows = dl.compare_models("lab/model", other, json.loads(sys.argv[1]), plain=True).scores
        found[other] = rows["score"].iloc[-1]
    except ValueError as error:
        found[other] = str(error)
for thread in threading.enumerate():
    if "conversion" in thread.name:
        thread.join()
before = psutil.Process().memory_info().rss
numpy.ones(1 << 25)
found["kept bytes"] = psutil.Process().memory_info().rss - before
print(json.dumps(found))
"""


def test_hub_revisions_and_bin_weights_in_a_users_process(here):
    save_bin(llama(0), "hub/lab/model/main")
    save_bin(llama(1), "hub/lab/model/step1")
    Path("hub/lab/model/step1/tokenizer.json").unlink()
    tuned = adapted(llama(1), task_type="CAUSAL_LM")
    save(tuned, "hub/lab/adapter/v2", None)
    Path("hub/lab/adapter/main").mkdir()
    edit_json(
        "hub/lab/adapter/v2/adapter_config.json",
        base_model_name_or_path="lab/model",
        revision="step1",
    )
    own = hf.BertForMaskedLM(hf.BertConfig(**SHAPE))
    config = {key: v for key, v in own.config.to_dict().items() if key != "transformers_version"}
    save_checkpoint(here / "own", config, own.state_dict())

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(here / "hf")}
        environment = os.environ | hub | {"HF_HUB_OFFLINE": "0", "NO_PROXY": "127.0.0.1"}
        command = [sys.executable, "-c", NOTEBOOK, json.dumps(TEXT)]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        server.shutdown()
    assert not done.returncode, done.stderr
    found = json.loads(done.stdout)
    assert found["lab/model@step1"] == expected(llama(0), llama(1))
    assert found["lab/adapter@v2"] == expected(llama(0), tuned)
    assert "could not load 'lab/model@absent'" in found["lab/model@absent"]
    # A conversion starts by asking for the repository and its pull requests.
    assert not [p for p in server.asked if p.endswith("/models/lab/model") or "discussions" in p]
    assert found["kept bytes"] < 1 << 26
    assert not found["own needs transformers"]


def test_names():
    assert Checkpoint.named("lab/model@refs/pr/1") == Checkpoint("lab/model", "refs/pr/1")
    assert str(Checkpoint.named(Path("lab/model@step1"))) == "lab/model@step1"
