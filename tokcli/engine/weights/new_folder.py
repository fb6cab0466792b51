"""The folder that a copy of a model goes to. It holds the whole copy, or nothing that loads."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tokcli.engine.errors import Option, OptionError, TokcliError
from tokcli.engine.util.filenames import MODEL_CONFIG, PIECE_MODEL
from tokcli.engine.util.folder_lock import folder_lock
from tokcli.engine.util.scratch import ScratchFolder, is_scratch, remove_abandoned

# Loaders start from these files, so each is moved in after all that it needs.
_MOVED_LAST = ("tokenizer.json", PIECE_MODEL, MODEL_CONFIG)


def check_folder(path: str) -> None:
    """Refuses all but a new or empty folder, so that no model is replaced or mixed."""
    is_empty = os.path.isdir(path) and all(map(is_scratch, os.listdir(path)))
    if os.path.exists(path) and not is_empty:
        for place in (path, os.path.dirname(os.path.realpath(path))):
            remove_abandoned(place)  # the run that wrote it may have been killed at its very end
        raise TokcliError(f"{path} exists, and a model is never overwritten. Name a new folder.")
    if not os.path.exists(path) and Path(path).suffix in (".json", ".model", ".tiktoken", ".gguf"):
        raise OptionError(
            "With {}, {} names a folder, not a file such as {}.",
            Option("weights"),
            Option("output"),
            path,
        )


@contextmanager
def new_folder(path: str) -> Iterator[Path]:
    """Gives a temporary folder, whose files are at `path` once the context ends without an error.

    An empty folder at `path` is filled and not replaced, since it may be a mount point, or the
    folder that the user's shell is in.
    """
    folder = Path(path).resolve()
    place = folder if folder.is_dir() else folder.parent
    place.mkdir(parents=True, exist_ok=True)
    with ScratchFolder(place) as scratch:
        try:
            yield Path(scratch)
        except OSError as error:
            if error.filename is None or str(error.filename2 or error.filename).startswith(scratch):
                raise OSError(error.errno, error.strerror, path) from None
            raise
        with folder_lock(place):
            check_folder(path)  # another run may have been quicker
            if folder.is_dir():
                _move_files(Path(scratch), folder)
            else:
                os.rename(scratch, folder)


def _move_files(scratch: Path, folder: Path) -> None:
    """After an error or Ctrl-C they are moved back, since a rerun needs an empty folder."""
    names = os.listdir(scratch)
    last = [name for name in _MOVED_LAST if name in names]
    names = [*(name for name in names if name not in last), *last]
    try:
        for name in names:
            os.rename(scratch / name, folder / name)
    except BaseException:
        for name in reversed(names):
            if not (scratch / name).exists():
                with suppress(OSError):
                    os.rename(folder / name, scratch / name)
        raise
