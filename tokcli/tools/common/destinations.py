"""Checks an output before the work starts: that it can be written, and replaces no input."""

from __future__ import annotations

import os

from tokcli.engine.documents.folders.folder_files import FolderFiles
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.urls import check_not_url
from tokcli.engine.errors import Option, OptionError, TokcliError
from tokcli.engine.util.filenames import (
    COMPANIONS_AND_MODEL_CONFIG,
    GENERATION_CONFIG,
    MAIN_FILES,
    MERGES,
    RANK_COMPANION,
)
from tokcli.engine.util.files import is_pipe_or_device

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def check_output(
    option: str,
    path: str,
    reads: Iterable[str | None] = (),
    inputs: InputOptions | None = None,
    *,
    makes_folders: bool = False,
) -> None:
    """Refuses the `path` that `option` gives, unless it can be written without harm.

    Args:
        reads: The files and folders that the job reads. "-" is stdin, and None is ignored.
        inputs: How those folders are walked, since a file that is skipped may be replaced.
        makes_folders: The job creates the folders of `path` that are missing.
    """
    if path in ("", "-"):
        raise OptionError("{} needs a name to write to, and cannot use stdout.", Option(option))
    check_not_url(option, path)
    _check_not_input(path, filter(None, reads), inputs)
    if is_pipe_or_device(path):
        return
    folder = os.path.realpath(path)
    if not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    while makes_folders and not os.path.exists(folder):
        folder = os.path.dirname(folder)
    if not (os.path.isdir(folder) and os.access(folder, os.W_OK | os.X_OK)):
        reason = "Permission denied" if os.path.isdir(folder) else "No such file or directory"
        raise OptionError(
            "Cannot write {}: {}.\n{} is no writable folder. Use another {}.",
            path,
            reason,
            folder,
            Option(option),
        )


def check_not_tokenizer(name: str, written: Iterable[str]) -> None:
    """Refuses to write a tokenizer over any file of `name`, the one from which it was made."""
    path = os.path.expanduser(name)
    source = os.path.realpath(path)
    # A file with a usual name stands for its folder.
    folder = os.path.dirname(path) if os.path.basename(path) in MAIN_FILES else path
    settings = (*COMPANIONS_AND_MODEL_CONFIG, GENERATION_CONFIG, MERGES)
    own = {source, source + RANK_COMPANION, *(os.path.join(source, file) for file in MAIN_FILES)}
    own |= {os.path.join(folder, file) for file in settings}
    own |= set(map(os.path.realpath, own))  # in the hub's cache, each is a link
    for output in written:
        target = os.path.realpath(output)
        if any(map(os.path.exists, own & {target, os.path.join(target, "tokenizer.json")})):
            raise TokcliError(f"{output} would replace the tokenizer {name}. Write elsewhere.")


def _check_not_input(target: str, paths: Iterable[str], inputs: InputOptions | None) -> None:
    if not os.path.isfile(target):
        return
    status, real = os.stat(target), os.path.realpath(target)
    if inputs and inputs.files_from:
        paths = [*paths, inputs.files_from.path, *inputs.files_from.names]
    for path in paths:
        if path == "-" or os.path.isfile(path):
            read = 0 if path == "-" else path
            if os.path.exists(read) and os.path.samestat(status, os.stat(read)):
                raise TokcliError(
                    f"{target} is also an input, and would be replaced. Write elsewhere."
                )
        elif real.startswith(os.path.join(os.path.realpath(path), "")):
            found = FolderFiles(inputs or InputOptions())
            found.add_folder(path)
            if any(os.path.realpath(file.path or "") == real for file in found.files):
                raise TokcliError(
                    f"{target} is also an input, as part of {path}, and would be replaced.\n"
                    "Write elsewhere, or delete it first."
                )
