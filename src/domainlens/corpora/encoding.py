"""From documents to word pieces, and from each piece back to its word."""

from bisect import bisect_right
from collections import Counter
from itertools import chain

import numpy as np
from tokenizers import Tokenizer

from domainlens.corpora.encoded.tokens import Tokens
from domainlens.corpora.words import WORD

BATCH_DOCUMENTS = 1000
# Far more characters than a piece covers, so that cutting a huge text early changes nothing.
CHARACTERS_PER_PIECE = 100


def encode(
    documents: list[list[str]],
    tokenizer: Tokenizer,
    special_ids: dict[str, int],
    max_pieces: int,
    with_words: bool,
    characters: Counter[str] | None = None,
) -> tuple[Tokens, list[str]]:
    """The first `max_pieces` of each document and, if asked, the word that each piece is in.

    `characters` gains the count of `all` characters, and of those that were `kept`.
    """
    characters = Counter() if characters is None else characters
    characters["all"] += sum(len(passage) for document in documents for passage in document)
    ids, numbers, words = [], [], []
    for start in range(0, len(documents), BATCH_DOCUMENTS):
        passages = [
            (number, passage[: max_pieces * CHARACTERS_PER_PIECE])
            for number, document in enumerate(documents[start : start + BATCH_DOCUMENTS], start)
            for passage in document[:max_pieces]
        ]
        encodings = tokenizer.encode_batch([p for _, p in passages], add_special_tokens=False)
        room = dict.fromkeys((number for number, _ in passages), max_pieces)
        for (number, passage), encoding in zip(passages, encodings, strict=True):
            if kept := encoding.ids[: room[number]]:
                room[number] -= len(kept)
                is_whole = len(kept) == len(encoding)
                end = len(passage) if is_whole else encoding.offsets[len(kept) - 1][1]
                characters["kept"] += end
                ids.append(kept)
                numbers.append(number)
                if with_words:
                    words += _words_at(passage, encoding.offsets[: len(kept)])
    example = tokenizer.encode("a")
    content = np.flatnonzero(np.array(example.special_tokens_mask) == 0)
    special = [number for number, t in tokenizer.get_added_tokens_decoder().items() if t.special]
    tokens = Tokens(
        ids=np.fromiter(chain.from_iterable(ids), np.int64),
        lengths=np.fromiter(map(len, ids), np.int64),
        documents=np.array(numbers, np.int64),
        prefix=np.array(example.ids[: content[0]], np.int64),
        suffix=np.array(example.ids[content[-1] + 1 :], np.int64),
        mask=np.array([special_ids["mask"]] if "mask" in special_ids else [], np.int64),
        ordinary=np.setdiff1d(np.arange(tokenizer.get_vocab_size()), special),
    )
    return tokens, words


def _words_at(passage: str, offsets: list[tuple[int, int]]) -> list[str]:
    found = list(WORD.finditer(passage))
    starts = [word.start() for word in found]
    return [found[max(0, bisect_right(starts, end - 1) - 1)][0].lower() for _, end in offsets]
