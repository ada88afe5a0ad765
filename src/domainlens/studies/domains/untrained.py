"""The paper's untrained baseline at full size, read as the authors read it."""

import tempfile
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from tqdm import tqdm

from domainlens.corpora.encoding import encode
from domainlens.corpora.tokenizer import adopt_tokenizer, load_tokenizer
from domainlens.models.architectures.configuration import Vocabulary, random_network, stock_config
from domainlens.models.architectures.operations.allocator import keep_freed_memory
from domainlens.models.architectures.settings import Capacity, Shape
from domainlens.models.checkpoints.checkpoint import Checkpoint
from domainlens.models.checkpoints.passages import Passages
from domainlens.models.checkpoints.settings import Reading
from domainlens.similarity import Moments, svcca

TOKENIZER = "google-bert/bert-base-uncased"
BERT_BASE = Shape(layers=12, heads=12, max_length=512, dropout=0.1, init_scale=0.02)
CAPACITY = Capacity(width=768, feed_forward=3072)
AUTHORS_READING = Reading(mask_share=0.15, special_tokens=True)
DIRECTIONS = 700


def untrained_gap(texts: dict[str, list[str]], documents: int) -> dict[str, Any]:
    keep_freed_memory()
    evenly = filter(None, chain.from_iterable(zip_longest(*texts.values())))
    with tempfile.TemporaryDirectory() as folder:
        adopt_tokenizer(Checkpoint(TOKENIZER).tokenizer(), True, Path(folder))
        tokenizer, special_ids = load_tokenizer(Path(folder))
    chosen = [[text] for text in islice(evenly, documents)]
    tokens, words = encode(
        chosen, tokenizer, special_ids, BERT_BASE.max_length - 2, with_words=True
    )
    text = Passages.of(tokens, words, tokenizer, BERT_BASE.max_length, AUTHORS_READING)
    shape = stock_config(BERT_BASE, CAPACITY, Vocabulary(tokenizer.get_vocab_size()))
    first, last = Moments(), Moments()
    with tqdm(total=len(text.index), unit=" rows") as bar:
        for a, b in zip(*(text.read(random_network(shape, seed)) for seed in (1, 2)), strict=True):
            first.update(a[0], b[0])
            last.update(a[-1], b[-1])
            bar.update(len(a[0]))
    scores = [svcca(moments, keep=DIRECTIONS).score for moments in (first, last)]
    return {"rows": first.rows, "first": scores[0], "last": scores[1], "gap": scores[0] - scores[1]}
