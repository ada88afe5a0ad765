"""Real tokens a second at the domain paper's sizes, beside the stock BertForMaskedLM.

python benchmarks/training.py [--text PATH] [--widths 72 384 768] [--steps N] [--json]

recipe: float32 and padded random batches, as the authors trained. tuned_stock: bf16, fused AdamW
and batches grouped by length; compiled too on a GPU. tuned_kept_memory: that, with our setting of
the C allocator. Each set-up runs in a process of its own; bf16 only where the hardware has it.
"""

import argparse
import multiprocessing
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from measuring import Ratios, best_seconds
from transformers import BertForMaskedLM

from domainlens.corpora.encoded.tokens import Tokens
from domainlens.corpora.encoding import encode
from domainlens.corpora.overview import read_texts
from domainlens.corpora.readers.corpus import read_corpus
from domainlens.corpora.settings import Columns
from domainlens.corpora.tokenizer import fetch_tokenizer, load_tokenizer
from domainlens.models.architectures.configuration import from_stock, stock_config
from domainlens.models.architectures.examples import Examples
from domainlens.models.architectures.operations.allocator import keep_freed_memory
from domainlens.models.architectures.operations.devices import best_device, compute_dtype
from domainlens.models.architectures.settings import Capacity
from domainlens.params import load_params
from domainlens.studies.domains.untrained import BERT_BASE, TOKENIZER
from domainlens.training.loop import take_step

GPU = torch.cuda.is_available()
BATCH = 128 if GPU else 16
# As in the length-grouped sampler of transformers.
GROUPED_BATCHES = 50
# Per domain in the paper's grid, over its four data sizes; a mixed model reads each text again.
GRID_DOCUMENTS, GRID_DOMAINS = 36_000, 5
GRID_WIDTHS = (72, 192, 384, 576, 768)


def read_tokens(path: Path | None) -> Tokens:
    if path:
        texts = [text for listed in read_texts(path, Columns(), 2000).values() for text in listed]
    else:
        corpus = load_params(Path(__file__).parents[1] / "presets/quick.yaml").domains.corpus
        texts = [t for d in read_corpus(corpus)["train"].domains.values() for t in d.texts()]
    with tempfile.TemporaryDirectory() as folder:
        fetch_tokenizer(TOKENIZER, True, Path(folder))
        return encode([[text] for text in texts], *load_tokenizer(Path(folder)), 510, False)[0]


def choose_batches(lengths: Any, steps: int, grouped: bool) -> list[Any]:
    """The largest batch, to warm up on, then `steps` that stand for equal shares of the tokens."""
    pool = np.random.default_rng(0).choice(len(lengths), (GROUPED_BATCHES, BATCH))
    if not grouped:
        largest = pool[lengths[pool].sum(1).argmax()]
        return [largest, *(pool[step % len(pool)] for step in range(1, steps + 1))]
    flat = pool.ravel()
    pool = flat[np.argsort(lengths[flat])].reshape(pool.shape)
    shares = np.cumsum(lengths[pool].sum(1)) / lengths[pool].sum()
    return [pool[-1], *pool[np.searchsorted(shares, (np.arange(steps) + 0.5) / steps)]]


def our_step(stock: Any, examples: Examples, dtype: torch.dtype) -> Callable[[Any], None]:
    model, accelerator = from_stock(stock).to(best_device()), Accelerator()
    model.compute = dtype
    optimizer = torch.optim.AdamW(model.parameters(), 5e-5, weight_decay=0, fused=True)

    def step(sequences: Any) -> None:
        batch, _ = examples.batch(sequences, best_device())
        take_step(model, batch, len(batch.targets), optimizer, accelerator, None)

    return step


def stock_step(
    stock: Any, examples: Examples, dtype: torch.dtype, tuned: bool
) -> Callable[[Any], None]:
    stock.to(best_device()).train()
    optimizer = torch.optim.AdamW(stock.parameters(), 5e-5, weight_decay=0, fused=tuned or None)
    model = torch.compile(stock, dynamic=True) if tuned and GPU else stock

    def step(sequences: Any) -> None:
        lengths = examples.lengths[sequences]
        real = np.arange(lengths.max()) < lengths[:, None]
        rows = np.where(real, examples.starts[sequences][:, None] + np.arange(lengths.max()), 0)
        labels = np.where(real & (examples.labels[rows] >= 0), examples.labels[rows], -100)
        inputs = {
            "input_ids": examples.ids[rows] * real,
            "attention_mask": real * 1,
            "labels": labels,
        }
        with torch.autocast(best_device().type, torch.bfloat16, enabled=dtype == torch.bfloat16):
            loss = model(
                **{k: torch.from_numpy(v).to(best_device()) for k, v in inputs.items()}
            ).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def wait() -> None:
    if GPU:
        torch.cuda.synchronize()


def token_rate(setup: str, dtype: torch.dtype, width: int, tokens: Tokens, steps: int) -> float:
    examples = Examples.held_out(tokens, BERT_BASE.max_length, 0.15)
    capacity = Capacity(width=width, feed_forward=3072)
    stock = BertForMaskedLM(stock_config(BERT_BASE, capacity, int(tokens.ordinary.max()) + 1))
    tuned = setup.startswith("tuned")
    if setup in ("ours", "tuned_kept_memory"):
        keep_freed_memory()
    step = (
        our_step(stock, examples, dtype)
        if setup == "ours"
        else stock_step(stock, examples, dtype, tuned)
    )
    first, *batches = choose_batches(examples.lengths, steps, tuned)
    for batch in [first, *batches] if GPU else [first[: 2 if setup == "recipe" else None]]:
        step(batch)  # on a GPU, every shape is compiled before the clock starts
    costs = []
    for batch in batches:
        wait()
        start = time.perf_counter()
        step(batch)
        wait()
        costs.append((time.perf_counter() - start) / examples.lengths[batch].sum())
    return float(1 / np.mean(costs))


def product_rate(dtype: torch.dtype) -> float:
    """The floating-point operations a second of one large matrix product: the practical peak."""
    size = 8192 if GPU else 2048
    matrix = torch.randn(size, size, dtype=dtype, device=best_device())
    return 2 * size**3 / best_seconds(lambda: (matrix @ matrix)[0, 0].item())


def token_operations(width: int, tokens: Tokens) -> float:
    """What our path needs for one token, forward and backward."""
    lengths = tokens.lengths + 2
    attention = 4 * width**2 + 2 * width * (lengths**2).sum() / lengths.sum()
    head = width**2 + width * len(tokens.ordinary)
    return float(6 * (12 * attention + (11 + 0.15) * 2 * width * 3072 + 0.15 * head))


def apart(work: Callable[..., float], *arguments: Any) -> float:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", type=Path, help="any corpus; 20 Newsgroups by default")
    parser.add_argument("--widths", type=int, nargs="+", default=[72, 384, 768])
    parser.add_argument("--steps", type=int, default=20 if GPU else 3)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    tokens, ratios, rates = read_tokens(arguments.text), Ratios(arguments.json), {}
    native = compute_dtype("auto", best_device())
    for width in sorted(arguments.widths):
        job = (width, tokens, arguments.steps)
        recipe = apart(token_rate, "recipe", torch.float32, *job)
        for dtype in dict.fromkeys((torch.float32, native)):
            case = f"width {width} {'bf16' if dtype == torch.bfloat16 else 'float32'}"
            ours = rates[width] = apart(token_rate, "ours", dtype, *job)
            others = {
                "recipe": recipe,
                "tuned_stock": apart(token_rate, "tuned_stock", dtype, *job),
            }
            if dtype == native and not GPU:
                others["tuned_kept_memory"] = apart(token_rate, "tuned_kept_memory", dtype, *job)
            others["matrix_product"] = apart(product_rate, dtype) / token_operations(width, tokens)
            for baseline, rate in others.items():
                ratios.add(case, baseline, ours / rate, ours_per_s=ours, baseline_per_s=rate)
    if len(rates) > 1:
        seconds = np.interp(GRID_WIDTHS, list(rates), 1 / np.array(list(rates.values()))).sum()
        hours = 2 * GRID_DOCUMENTS * GRID_DOMAINS * (tokens.lengths.mean() + 2) * seconds / 3600
        ratios.add("paper's grid, one epoch", "one_hour", 1 / hours, hours=float(hours))
    ratios.finish()


if __name__ == "__main__":
    main()
