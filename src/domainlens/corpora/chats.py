"""Conversations, as `messages` records hold them."""

from typing import Any, Self
from unicodedata import normalize

from domainlens.errors import InputError

# ShareGPT's and Gemma's names for the same things.
ROLES = {"human": "user"} | dict.fromkeys(("gpt", "chatgpt", "bot", "model"), "assistant")
RESPONDER = "assistant"


class Chat(str):
    """As text, it is its turns one below the other."""

    messages: list[dict[str, str]]

    @classmethod
    def of(cls, turns: Any) -> Self:
        try:
            messages = [_message({k.lower(): v for k, v in turn.items()}) for turn in turns]
        except (AttributeError, KeyError, TypeError):
            raise InputError(
                "a list of messages needs a `role` and a `content` in each; name another column"
            ) from None
        chat = cls("\n".join(message["content"] for message in messages).strip())
        chat.messages = messages
        return chat

    @property
    def responses(self) -> dict[int, str]:
        """By their place among the messages."""
        turns = enumerate(self.messages)
        said = {n: turn["content"].strip() for n, turn in turns if turn["role"] == RESPONDER}
        return {place: text for place, text in said.items() if text}


def _message(turn: dict[str, Any]) -> dict[str, str]:
    role, content = (
        (turn["role"], turn.get("content")) if "role" in turn else (turn["from"], turn["value"])
    )
    if isinstance(content, list):  # parts, of which some may be pictures
        content = "".join(part.get("text") or "" for part in content)
    role = normalize("NFKC", role).lower().strip(" .:")
    return {"role": ROLES.get(role, role), "content": "" + (content or "")}


def scored_text(document: str) -> str:
    """The text whose tokens become rows: all of it or, of a chat, the responses."""
    return "\n".join(document.responses.values()) if isinstance(document, Chat) else document
