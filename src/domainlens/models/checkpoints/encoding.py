"""Raw text and chats as one model's tokens."""

from operator import ne
from typing import Any

import numpy as np

from domainlens.corpora.chats import Chat
from domainlens.corpora.encoding import CHARACTERS_PER_PIECE
from domainlens.errors import InputError
from domainlens.models.checkpoints.alignment import Encoded


def encode(
    tokenizer: Any, documents: list[str], max_length: int, template: Any = None
) -> list[Encoded]:
    """`template` serves the chats if the tokenizer has none."""
    tokenizer.truncation_side = "right"
    plain = [d[: max_length * CHARACTERS_PER_PIECE] for d in documents if not isinstance(d, Chat)]
    options = {"truncation": True, "max_length": max_length}
    texts = iter(tokenizer(plain, split_special_tokens=True, **options).encodings if plain else ())
    encoded = []
    for document in documents:
        if isinstance(document, Chat):
            text, responses = _rendered(tokenizer, document, template)
            (found,) = tokenizer([text], add_special_tokens=False, **options).encodings
            places, spans = _in_responses(np.array(found.offsets, np.int64), responses)
        else:
            found = next(texts)
            places = np.flatnonzero(np.array(found.special_tokens_mask) == 0)
            spans = np.array(found.offsets, np.int64).reshape(-1, 2)[places]
        encoded.append(Encoded(found.ids, places, spans, len(found.ids) == max_length))
    return encoded


def _rendered(tokenizer: Any, chat: Chat, borrowed: Any) -> tuple[str, list[tuple[int, int]]]:
    """The chat as the model is given it, and where each response lies in that."""
    from jinja2 import TemplateError

    if not tokenizer.chat_template:
        if not borrowed:
            raise InputError(
                f"the text holds chats, but '{tokenizer.name_or_path}' has no chat template; name "
                "a tokenizer that has one with --tokenizer, or give plain text"
            )
        tokenizer.chat_template = borrowed

    def render(messages: list[dict[str, str]]) -> str:
        try:
            return str(tokenizer.apply_chat_template(messages, tokenize=False))
        except TemplateError as error:
            raise InputError(f"the chat template refuses a chat ({error}); mend it") from None

    text, responses = render(chat.messages), []
    for place, response in chat.responses.items():
        # A response begins where the text changes if the response does. Searching for its words
        # could find them in the prompt.
        other = {**chat.messages[place], "content": "\ufffc"}
        changed = render([*chat.messages[:place], other, *chat.messages[place + 1 :]])
        differing = (n for n, pair in enumerate(zip(text, changed, strict=False)) if ne(*pair))
        start = text.find(response, next(differing, len(text)))
        # A template may rewrite a response, as some drop its reasoning. That one gives no rows.
        responses.append((start if start >= 0 else len(text), len(response)))
    return text, responses


def _in_responses(offsets: Any, responses: list[tuple[int, int]]) -> tuple[Any, Any]:
    """The tokens of the responses, and their spans in the responses alone, a line each."""
    places, spans, before = [np.zeros(0, np.int64)], [np.zeros((0, 2), np.int64)], 0
    for start, length in responses:
        inside = np.flatnonzero((offsets[:, 1] > start) & (offsets[:, 0] < start + length))
        places.append(inside)
        spans.append((offsets[inside] - start).clip(0, length) + before)
        before += length + 1
    return np.concatenate(places), np.concatenate(spans)
