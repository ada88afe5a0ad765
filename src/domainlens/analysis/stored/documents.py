"""The tokens of a text, kept so that a later checkpoint is read on the very same ones."""

from pathlib import Path

import msgspec
import numpy as np

from domainlens.files import write_text
from domainlens.models.checkpoints.alignment import Aligned, Encoded, align


def save_documents(named: list[tuple[str, Aligned]], file: Path) -> None:
    saved = []
    for domain, document in named:
        tokens = document.sides[0]
        places, spans = tokens.places.tolist(), tokens.spans.tolist()
        saved.append((domain, document.text, tokens.ids, places, spans, tokens.cut))
    write_text(file, msgspec.json.encode(saved).decode())


def load_documents(file: Path) -> list[tuple[str, Aligned]]:
    named = []
    for domain, text, ids, places, spans, cut in msgspec.json.decode(file.read_bytes()):
        tokens = Encoded(ids, np.array(places), np.array(spans), cut)
        named.append((domain, align(text, tokens, tokens, by_token=True)))
    return named
