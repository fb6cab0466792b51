"""The arguments of commands that show what they read, where one that names no file is text."""

from __future__ import annotations

import os

import regex

from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents
from tokcli.engine.documents.sources import Source, find_sources
from tokcli.engine.errors import TokcliError
from tokcli.engine.observer import SILENT, Observer

_LIKE_A_PATH = regex.compile(r"(?=\S*+\Z).*?(?:/|\.\p{L}[\p{L}\p{N}_]*+\Z)")
_LAST_CHARACTER = regex.compile(rb"(?r)[^\n\x80-\xbf]")  # where it starts, but never inside CRLF


def is_text(argument: str) -> bool:
    """What looks like a path is one, so that a mistyped name is an error and not four tokens."""
    return not (argument == "-" or os.path.lexists(argument) or _LIKE_A_PATH.match(argument))


def shown_documents(
    inputs: InputOptions, threads: int | None = None, observer: Observer = SILENT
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


def one_text(documents: Documents, longest: int) -> bytes:
    """The only document. Reading stops as soon as there is a second, or over `longest` bytes."""

    def anywhere(data: memoryview) -> int:
        found = _LAST_CHARACTER.search(bytes(data))
        return found.start() if found else max(len(data) - 1, 0)

    text = b""
    for block in documents.blocks(anywhere):
        text += b"".join(block.texts())
        if documents.count > 1:
            raise TokcliError(
                f"One text is wanted, and there are more at {block.place(len(block) - 1)!s:.60}. "
                "Give one file, or put the words in quotes."
            )
        if len(text) > longest:
            raise TokcliError(
                f"{documents.sources[0].name:.60} is over the limit of {longest:,} bytes. "
                "Give a part of it."
            )
    return text
