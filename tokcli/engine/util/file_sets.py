"""Writes files that belong together, so that a mix of old and new ones never loads."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from tokcli.engine.util.filenames import UNFINISHED
from tokcli.engine.util.files import AtomicFile, holds
from tokcli.engine.util.folder_lock import folder_lock


def write_together(files: Mapping[Path, bytes], guard: Path, *, follow_link: bool = True) -> None:
    """No file is put in place before all are written, and two runs take turns.

    `guard` is one of the files, which every loader parses as JSON. No system renames several files
    at once, so the guard is first spoilt with the line `UNFINISHED`, and is put in place last.
    """
    with folder_lock(guard.parent):
        try:
            _replace(files, guard, follow_link)
        except BaseException as failure:
            # Once the old files no longer load, Ctrl-C and SIGTERM wait for the new ones.
            if not isinstance(failure, Exception) and holds(guard, UNFINISHED + files[guard]):
                _replace(files, guard, follow_link)
            raise


def _replace(files: Mapping[Path, bytes], guard: Path, follow_link: bool) -> None:
    with ExitStack() as pending:  # which renames in reverse order
        for path in sorted(files, key=lambda path: path != guard):
            file = pending.enter_context(AtomicFile(path, follow_link=follow_link))
            file.write(files[path])
            file.flush()
        # Many processes may save the same tokenizer while others read it.
        if sum(not holds(path, data) for path, data in files.items()) > 1:
            with AtomicFile(guard, follow_link=follow_link) as file:
                file.write(UNFINISHED + files[guard])
