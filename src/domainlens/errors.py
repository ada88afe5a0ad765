"""The errors that commands print as a line instead of a traceback."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Input or parameters that have no meaningful answer. The message names cause and cure."""


@contextmanager
def short_errors() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
