"""The arguments of commands that show what they read, where one that names no file is text."""

from __future__ import annotations

import os

import regex

from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.streams.documents import Documents
from tokcli.engine.streams.inputs import Inputs
from tokcli.engine.streams.sources import Source, find_sources

_LIKE_A_PATH = regex.compile(r"\S*/\S*|\S*\.\p{L}[\p{L}\p{N}_]*")


def is_text(argument: str) -> bool:
    """What looks like a path is one, so that a mistyped name is an error and not four tokens."""
    return not (argument == "-" or os.path.lexists(argument) or _LIKE_A_PATH.fullmatch(argument))


def shown_documents(
    inputs: Inputs, threads: int | None = None, observer: Observer = SILENT
) -> Documents:
    """A text among the arguments is named by itself."""
    if not any(map(is_text, inputs.paths)):
        return Documents(inputs, threads=threads, observer=observer)
    sources: list[Source] = []
    for argument in inputs.paths:
        if is_text(argument):
            sources += find_sources(inputs.replace(paths=[], text=argument, globs=[]), observer)
            sources[-1].name = argument
        else:
            sources += find_sources(inputs.replace(paths=[argument]), observer)
    return Documents(inputs, sources=sources, threads=threads, observer=observer)
