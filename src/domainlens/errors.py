"""The errors that commands print as a line instead of a traceback."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Input or parameters that have no meaningful answer. The message names cause and cure."""


# Libraries raise these under types of their own, so they are known by their words.
SHORTAGES = {
    "the disk is full; free some space and run the command again": (
        "No space left on device",
        "Disk quota exceeded",
        "disk is full",
    ),
    "memory ran out; lower the model's width, the batch size or --jobs": (
        "MemoryError",
        "can't allocate memory",
        "Cannot allocate memory",
        "out of memory",
    ),
}


def shortage(error: BaseException) -> str | None:
    """Cause and cure, if the error says that the disk or the memory is full."""
    said = f"{type(error).__name__} {error}"
    return next((line for line, signs in SHORTAGES.items() if any(s in said for s in signs)), None)


@contextmanager
def short_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not (line := shortage(error)) and not isinstance(error, InputError | OSError):
            raise
        sys.exit(f"error: {line or error}")
    except KeyboardInterrupt:
        sys.exit(130)
