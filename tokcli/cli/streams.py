"""Sets up stdout and stderr, so that all that is printed arrives, in UTF-8."""

import io
import os
import sys

from tokcli.engine.errors import TokcliError
from tokcli.engine.util.waiting import open_output


def prepare() -> None:
    if os.name == "posix":
        _replace("stdout")
        _replace("stderr")
    if sys.stdout is None:
        raise TokcliError("Standard output is closed. To discard it, send it to /dev/null.")
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")  # type: ignore[union-attr]


def _replace(name: str) -> None:
    """Swaps one of Python's own streams for one that waits for a slow reader."""
    old = getattr(sys, name)
    if old is None or old is not getattr(sys, f"__{name}__"):
        return
    by_line = old.line_buffering or old.write_through  # the latter under PYTHONUNBUFFERED
    new = io.TextIOWrapper(open_output(old.fileno()), old.encoding, old.errors, "\n", by_line)
    setattr(sys, name, new)
    setattr(sys, f"__{name}__", new)  # on which Textual draws


def discard_output() -> None:
    """Keeps Python from trying again, as it exits, to write what it could not."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
