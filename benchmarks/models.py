"""`domainlens models` and `domainlens series` with default options, beside stock forward passes.

python benchmarks/models.py A B --text PATH [--documents N] [--json]
python benchmarks/models.py FOLDER FOLDER FOLDER... --text PATH [--documents N] [--json]
python benchmarks/models.py NAME --revisions a,b,c --text PATH [--documents N] [--json]

The baseline is float32, sorted by length, and for a series it computes the loss too. Each side is
a process of its own, timed from start to end, with its peak memory.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import Ratios

BATCH = 16


def forward(names: list[str], text: Path, documents: int, with_loss: bool) -> None:
    import torch
    from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

    from domainlens.corpora.overview import read_texts
    from domainlens.corpora.settings import Columns
    from domainlens.models.architectures.operations.allocator import keep_freed_memory
    from domainlens.models.architectures.operations.devices import best_device

    keep_freed_memory()  # as the commands do
    texts = [t for listed in read_texts(text, Columns(), documents).values() for t in listed]
    loader = AutoModelForCausalLM if with_loss else AutoModel
    for number, (name, _, revision) in enumerate(name.partition("@") for name in names):
        model = loader.from_pretrained(name, revision=revision or "main", dtype=torch.float32)
        if not (with_loss and number):
            tokenizer = AutoTokenizer.from_pretrained(name)
            tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
            ids = sorted(tokenizer(texts, truncation=True, max_length=512)["input_ids"], key=len)
        for start in range(0, len(ids), BATCH):
            batch = tokenizer.pad({"input_ids": ids[start : start + BATCH]}, return_tensors="pt")
            if with_loss:
                batch["labels"] = batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100)
            with torch.no_grad():
                output = model.to(best_device())(
                    **batch.to(best_device()), output_hidden_states=True, use_cache=False
                )
            output[0].flatten()[0].item()


def timed(*command: object) -> tuple[float, float]:
    """Seconds, and peak gigabytes."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--revisions")
    parser.add_argument("--text", type=Path, required=True)
    parser.add_argument("--documents", type=int, default=100, help="per domain")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--baseline", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    names = given.models
    if given.revisions:
        names = [f"{names[0]}@{revision}" for revision in given.revisions.split(",")]
    is_series = bool(given.revisions) or len(names) > 2
    command = ["series" if is_series else "models", *names]
    if given.baseline:
        forward(names, given.text, given.documents, is_series)
        return
    ratios = Ratios(given.json)
    with tempfile.TemporaryDirectory() as out:
        options = ["--text", given.text, "--documents", given.documents, "--out", out]
        ours, ours_gb = timed("-m", "domainlens", *command, *options)
    bare, bare_gb = timed(*sys.argv, "--baseline")
    details = {"ours_s": ours, "baseline_s": bare, "ours_gb": ours_gb, "baseline_gb": bare_gb}
    ratios.add(
        f"{command[0]} {given.documents} documents", "forward_passes", bare / ours, **details
    )
    ratios.finish()


if __name__ == "__main__":
    main()
