"""`compare_models` with its default options and with `plain`, beside the two bare forward passes.

python benchmarks/models.py A B --text PATH [--documents N] [--json]
"""

import argparse
from functools import partial
from pathlib import Path

import torch
from measuring import Ratios, best_seconds
from transformers import AutoModel, AutoTokenizer

import domainlens as dl
from domainlens.corpora.overview import read_texts
from domainlens.corpora.settings import Columns
from domainlens.models.architectures.operations.allocator import keep_freed_memory
from domainlens.models.architectures.operations.devices import best_device

BATCH = 16


def forward(name: str, texts: list[str]) -> None:
    """Sorted by length, so that the baseline pads little."""
    model, tokenizer = AutoModel.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    ids = sorted(tokenizer(texts, truncation=True, max_length=512)["input_ids"], key=len)
    model.to(best_device())
    with torch.no_grad():
        for start in range(0, len(ids), BATCH):
            batch = tokenizer.pad({"input_ids": ids[start : start + BATCH]}, return_tensors="pt")
            model(**batch.to(best_device()), output_hidden_states=True)[0][0, 0, 0].item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs=2)
    parser.add_argument("--text", type=Path, required=True)
    parser.add_argument("--documents", type=int, default=100, help="per domain")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    domains = read_texts(arguments.text, Columns(), arguments.documents)
    texts, ratios = [text for listed in domains.values() for text in listed], Ratios(arguments.json)
    keep_freed_memory()  # as the command does, and for the baseline too
    for name in arguments.models:
        forward(name, texts[:1])  # downloads
    bare = best_seconds(lambda: [forward(name, texts) for name in arguments.models])
    for suffix, plain in ((" default", False), ("", True)):
        ours = best_seconds(partial(dl.compare_models, *arguments.models, texts, plain=plain))
        case = " ".join(arguments.models) + suffix
        ratios.add(case, "forward_passes", bare / ours, ours_s=ours, baseline_s=bare)
    ratios.finish()


if __name__ == "__main__":
    main()
