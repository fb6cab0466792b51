"""The error for a file in the system's temporary folder, which may be small, or full."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from tokcli.engine.errors import TokcliError


@contextmanager
def needing_room(
    problem: str, advice: str = "Set TMPDIR to a folder with more room."
) -> Iterator[None]:
    """Words an `OSError` as `problem` and its reason, so that no output is blamed for it."""
    try:
        yield
    except OSError as error:
        raise TokcliError(f"{problem}: {error.strerror or error}.\n{advice}") from error
