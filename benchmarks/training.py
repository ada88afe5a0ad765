"""Real tokens a second of each fast family, beside its stock class, at the domain paper's sizes.

python benchmarks/training.py [--text PATH] [--families ...] [--widths ...] [--dropout P] [--json]

tuned_stock has bf16 where the hardware does, fused AdamW, batches grouped by length, our setting of
the C allocator, the faster of its two kinds of attention, no cache, and ModernBERT's sparse
prediction. On a GPU it is compiled too. Ours takes random batches, as a study does. The two take
their steps in turn, so that a change in the machine's pace reaches both.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from measuring import Ratios, best_seconds

from domainlens.corpora.encoded.tokens import Tokens
from domainlens.corpora.encoding import encode
from domainlens.corpora.overview import read_texts
from domainlens.corpora.readers.corpus import read_corpus
from domainlens.corpora.settings import Columns
from domainlens.corpora.tokenizer import adopt_tokenizer, load_tokenizer
from domainlens.models.architectures.configuration import Vocabulary, stock_config
from domainlens.models.architectures.examples import Examples
from domainlens.models.architectures.families import FAST, is_causal
from domainlens.models.architectures.loading import from_stock
from domainlens.models.architectures.operations.allocator import keep_freed_memory
from domainlens.models.architectures.operations.devices import best_device, compute_dtype
from domainlens.models.architectures.settings import Capacity
from domainlens.models.architectures.stock import language_model_class
from domainlens.models.checkpoints.checkpoint import Checkpoint
from domainlens.params import load_params
from domainlens.studies.domains.untrained import BERT_BASE, TOKENIZER
from domainlens.training.loop import take_step
from domainlens.training.optimizers import make_optimizers

GPU = torch.cuda.is_available()
DTYPE = compute_dtype("auto", best_device())
# As in the length-grouped sampler of transformers.
GROUPED_BATCHES = 50
# The paper's 3,072 outputs of the first feed-forward matrix. Half of ModernBERT's are its gate.
FEED_FORWARD = {"modernbert": 1536}
MASK_SHARE = 0.15

Step = Callable[[Any], None]


def read_tokens(path: Path | None) -> Tokens:
    if path:
        texts = [text for listed in read_texts(path, Columns(), 2000).values() for text in listed]
    else:
        default = load_params(Path(__file__).parents[1] / "presets/quick.yaml").studies["domains"]
        texts = [
            t for d in read_corpus(default.corpus)["train"].domains.values() for t in d.texts()
        ]
    with tempfile.TemporaryDirectory() as folder:
        adopt_tokenizer(Checkpoint(TOKENIZER).tokenizer(), True, Path(folder))
        return encode([[text] for text in texts], *load_tokenizer(Path(folder)), 510, False)[0]


def choose_batches(lengths: Any, steps: int, size: int, grouped: bool) -> list[Any]:
    """The largest batch, to warm up on, then `steps` that stand for equal shares of the tokens."""
    pool = np.random.default_rng(0).choice(len(lengths), (GROUPED_BATCHES, size))
    if not grouped:
        largest = pool[lengths[pool].sum(1).argmax()]
        return [largest, *(pool[step % len(pool)] for step in range(1, steps + 1))]
    flat = pool.ravel()
    pool = flat[np.argsort(lengths[flat])].reshape(pool.shape)
    shares = np.cumsum(lengths[pool].sum(1)) / lengths[pool].sum()
    return [pool[-1], *pool[np.searchsorted(shares, (np.arange(steps) + 0.5) / steps)]]


def wait() -> None:
    if GPU:
        torch.cuda.synchronize()


def product_rate(dtype: torch.dtype) -> float:
    """The floating-point operations a second of one large matrix product: the practical peak."""
    size = 8192 if GPU else 2048
    matrix = torch.randn(size, size, dtype=dtype, device=best_device())
    return 2 * size**3 / best_seconds(lambda: (matrix @ matrix)[0, 0].item())


def our_step(stock: Any, examples: Examples) -> Step:
    model, accelerator = from_stock(stock).to(best_device()), Accelerator()
    model.compute = DTYPE
    optimizers = make_optimizers(model, "adamw", 5e-5)

    def step(sequences: Any) -> None:
        batch, _ = examples.batch(sequences, best_device())
        take_step(model, [batch], len(batch.targets), optimizers, accelerator, None)

    return step


def stock_step(stock: Any, examples: Examples, causal: bool) -> Step:
    stock.to(best_device()).train()
    optimizer = torch.optim.AdamW(stock.parameters(), 5e-5, weight_decay=0, fused=True)
    model = torch.compile(stock, dynamic=True) if GPU else stock
    targets = examples.ids if causal else examples.labels

    def step(sequences: Any) -> None:
        lengths = examples.lengths[sequences]
        real = np.arange(lengths.max()) < lengths[:, None]
        rows = np.where(real, examples.starts[sequences][:, None] + np.arange(lengths.max()), 0)
        inputs = {
            "input_ids": examples.ids[rows] * real,
            "labels": np.where(real & (targets[rows] >= 0), targets[rows], -100),
        }
        if not causal:  # no causal position reaches the padding, and without a mask it is faster
            inputs["attention_mask"] = real * 1
        with torch.autocast(best_device().type, torch.bfloat16, enabled=torch.bfloat16 == DTYPE):
            loss = model(
                **{k: torch.from_numpy(v).to(best_device()) for k, v in inputs.items()}
            ).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def token_seconds(step: Step, examples: Examples, batch: Any) -> float:
    wait()
    start = time.perf_counter()
    step(batch)
    wait()
    return float((time.perf_counter() - start) / examples.lengths[batch].sum())


def token_operations(model: Any, examples: Examples) -> float:
    """In the matrix products that the stock layers need for one token, forward and backward."""
    config, lengths = model.config, examples.lengths
    layers = sum(w.numel() for name, w in model.named_parameters() if ".layer" in name)
    scores = 2 * config.hidden_size * (lengths**2).sum() / lengths.sum()
    head = (examples.labels >= 0).mean() * config.hidden_size * config.vocab_size
    return float(6 * (layers + config.num_hidden_layers * scores + head))


def compare(family: str, width: int, tokens: Tokens, arguments: Any, ratios: Ratios) -> None:
    causal, dropout = is_causal(family), arguments.dropout
    examples = Examples.for_loss(tokens, BERT_BASE.max_length, MASK_SHARE, causal)
    options = {"modernbert": {"sparse_prediction": True}, "gpt_neox": {"use_cache": False}}
    shape = BERT_BASE.model_copy(
        update={"architecture": family, "dropout": dropout, "options": options.get(family, {})}
    )
    capacity = Capacity(width=width, feed_forward=FEED_FORWARD.get(family, 3072))
    config = stock_config(shape, capacity, Vocabulary(int(tokens.ordinary.max()) + 1))
    stock = language_model_class(causal).from_config(config)
    steps = our_step(stock, examples), stock_step(stock, examples, causal)
    batches = [
        choose_batches(examples.lengths, arguments.steps, arguments.batch, grouped)
        for grouped in (False, True)
    ]
    for step, (largest, *timed) in zip(steps, batches, strict=True):
        for batch in [largest, *timed] if GPU else [largest]:
            step(batch)  # on a GPU, every shape is compiled before the clock starts

    def with_attention(kind: str) -> float:
        stock.set_attn_implementation(kind)
        return token_seconds(steps[1], examples, batches[1][len(batches[1]) // 2])

    stock.set_attn_implementation(attention := min(("sdpa", "eager"), key=with_attention))
    costs = [
        [token_seconds(step, examples, batch) for step, batch in zip(steps, pair, strict=True)]
        for pair in list(zip(*batches, strict=True))[1:]
    ]
    ours, theirs = 1 / np.mean(costs, 0)
    case = f"{family} width {width} dropout {dropout:g}"
    ratios.add(
        case,
        "tuned_stock",
        ours / theirs,
        ours_per_s=ours,
        baseline_per_s=theirs,
        attention=attention,
    )
    ratios.add(case, "matrix_product", ours * token_operations(stock, examples) / arguments.peak)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", type=Path, help="any corpus; 20 Newsgroups by default")
    parser.add_argument("--families", nargs="+", default=list(FAST))
    parser.add_argument("--widths", type=int, nargs="+", default=[96, 384, 768])
    parser.add_argument("--dropout", type=float, default=BERT_BASE.dropout)
    parser.add_argument("--steps", type=int, default=20 if GPU else 10)
    parser.add_argument("--batch", type=int, default=128 if GPU else 8)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    keep_freed_memory()
    tokens, ratios = read_tokens(arguments.text), Ratios(arguments.json)
    arguments.peak = product_rate(DTYPE)
    for family in arguments.families:
        for width in arguments.widths:
            compare(family, width, tokens, arguments, ratios)
    ratios.finish()


if __name__ == "__main__":
    main()
