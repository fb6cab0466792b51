"""Checks where the tokenizer or the counts will be saved, before the corpus is read."""

from __future__ import annotations

import os
from collections.abc import Iterable

from tokcli.engine.documents.options import InputOptions
from tokcli.engine.errors import Option, OptionError, TokcliError
from tokcli.engine.util.files import is_folder
from tokcli.tools.common.destinations import check_output

DEFAULT_OUTPUT = "tokenizer.json"


def check_tokenizer_output(
    output: str | None, force: bool, reads: Iterable[str], inputs: InputOptions
) -> str:
    """Returns the file or folder to save in. Only the default name needs `force` to be replaced."""
    if output in ("", "-"):
        example = Option("output", DEFAULT_OUTPUT)
        raise OptionError(
            "{} names the file or folder to save in, as in {}.", Option("output"), example
        )
    if output is None and os.path.lexists(DEFAULT_OUTPUT) and not force:
        raise OptionError(
            "./{} exists. Replace it with {}, or use {}.",
            DEFAULT_OUTPUT,
            Option("force", True),
            Option("output", metavar="NAME"),
        )
    path = output or DEFAULT_OUTPUT
    if is_folder(path):
        check_output("output", os.path.join(path, DEFAULT_OUTPUT), makes_folders=True)
    else:
        check_output("output", path, reads, inputs.as_data_set())
    return path


def check_counts_output(path: str, corpus: Iterable[str]) -> None:
    """Even a new file must lie outside the corpus, or the next part would list it as input."""
    if os.path.basename(path) in ("", "-") or os.path.isdir(path):
        example = Option("save_counts", "counts/0.counts")
        raise OptionError("{} names a file, as in {}.", Option("save_counts"), example)
    real = os.path.join(os.path.realpath(path), "")
    for source in corpus:
        if real.startswith(os.path.join(os.path.realpath(source), "")):
            raise TokcliError(f"{path} would be part of the corpus {source}. Save it elsewhere.")
    check_output("save_counts", path, makes_folders=True)
