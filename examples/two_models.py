"""From two Hugging Face models in memory to a plot and a paired test.

python examples/two_models.py EleutherAI/pythia-14m EleutherAI/pythia-14m@step1000 reviews.txt

The models must share a tokenizer, and the text file has one document on each line.
"""

import argparse
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer

import domainlens as dl

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("models", nargs=2, help="NAME, NAME@REVISION or a folder")
parser.add_argument("text", type=Path)
arguments = parser.parse_args()

names = [name.partition("@") for name in arguments.models]
first, second = (
    AutoModel.from_pretrained(name, revision=revision or "main", dtype=torch.float32)
    for name, _, revision in names
)
tokenizer = AutoTokenizer.from_pretrained(names[0][0], padding_side="right")
tokenizer.pad_token = tokenizer.pad_token or tokenizer.convert_ids_to_tokens(0)

documents = arguments.text.read_text(encoding="utf-8").splitlines()[:100]
batch = tokenizer(documents, padding=True, truncation=True, max_length=64, return_tensors="pt")
mask = batch.attention_mask
with torch.no_grad():
    xs, ys = (
        model(batch.input_ids, attention_mask=mask, output_hidden_states=True).hidden_states
        for model in (first, second)
    )

# Which layers match? Padding does not count, and huge rows are left out.
matrix = dl.layers(xs, ys, mask=mask)
matrix.plot().figure.savefig("layers.png", dpi=150)
print(f"Wrote layers.png from {matrix.rows:,} rows; {matrix.outliers:,} huge rows were left out.")

# Are the last layers as alike as the embeddings are? Each document is held out whole.
embeddings, last = (dl.svcca(xs[layer], ys[layer], mask=mask) for layer in (0, -1))
change = dl.difference(last, embeddings)
print(
    f"Held-out SVCCA is {embeddings.held_out:.3f} at the embeddings and {last.held_out:.3f} last."
)
low, high = change.interval
print(f"The difference is {change.value:.3f}, from {low:.3f} to {high:.3f}; p = {change.p:.2g}.")
