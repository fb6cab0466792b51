"""From arguments to the sources that they name, with folders walked."""

from __future__ import annotations

import os

from tokcli import _native
from tokcli.engine.documents.detect import choose_fields
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.sources import (
    COMPRESSED,
    KEYBOARD_NOTICE,
    PARQUET,
    TEXTS,
    Source,
    exact_bytes,
    named_source,
    path_argument,
    text_source,
)
from tokcli.engine.errors import Message, Option, OptionError, TokcliError
from tokcli.engine.observer import SILENT, Observer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from tokcli.engine.documents.options import Text

    Item = Text | os.PathLike[str]


# Why a file in a folder is skipped, in the order in which the native walk counts them.
_UNMATCHED = Message("outside {}", Option("glob"))
_SKIPPED = ("hidden", "git-ignored", _UNMATCHED, "special", "binary")
_REMEDIES = {"hidden": Option("hidden", True), "git-ignored": Option("no_ignore", True)}


def find_sources(inputs: InputOptions, observer: Observer = SILENT) -> list[Source]:
    """Lists everything before anything is read, so that a wrong name stops a job at once.

    The exception is `inputs.items`, which is listed only up to its first text. If a path follows
    that, the returned list grows while it is read. So do not copy it before reading.
    """
    if inputs.items is not None:
        sources = find_sources(inputs.replace(items=None), observer) if inputs.paths else []
        _list_items(iter(inputs.items), [], sources, inputs, observer)
        return sources
    sources = [] if inputs.text is None else [text_source(inputs.text)]
    paths = inputs.arguments
    if inputs.glob and not any(map(os.path.isdir, paths)):
        raise OptionError(
            "{} chooses among the files of a folder. Name a folder, or drop it.", Option("glob")
        )
    skipped = dict.fromkeys(_SKIPPED, 0)
    for path in paths:
        if path != "-" and os.path.isdir(path):
            sources += _folder(path, inputs, skipped)
        else:
            sources.append(named_source(path))
    if "-" in paths and os.isatty(0):
        observer.notice(KEYBOARD_NOTICE)
    if any(count for reason, count in skipped.items() if reason != _UNMATCHED):
        observer.notice(Message("Skipped {}.", _describe(skipped)))
    choose_fields(sources, inputs, observer)
    return sources


def _list_items(
    items: Iterator[Item],
    paths: list[str],
    sources: list[Source],
    inputs: InputOptions,
    observer: Observer,
) -> None:
    """Appends the sources of `paths` and of the next paths in `items`, then one for the texts."""

    def texts(first: Text) -> Iterator[bytes]:
        yield exact_bytes(first)
        for item in items:
            if isinstance(item, str | bytes):
                yield exact_bytes(item)
            else:
                _list_items(items, [_item_path(item)], sources, inputs, observer)
                return

    first_text = None
    for item in items:
        if isinstance(item, str | bytes):
            first_text = item
            break
        paths.append(_item_path(item))
    if paths:
        sources += find_sources(inputs.with_paths(paths), observer)
    if first_text is not None:
        sources.append(Source(TEXTS, field=inputs.field, texts=texts(first_text)))


def _item_path(item: object) -> str:
    if not isinstance(item, os.PathLike):
        raise TypeError(f"an input is a string or a path object, not {type(item).__name__}")
    return path_argument(item)


def folder_files(folder: str, inputs: InputOptions) -> tuple[list[Source], dict[str, int]]:
    """The files to read, and how many were left out for each reason."""
    try:
        files, counts = _native.walk(folder, inputs.hidden, not inputs.no_ignore, inputs.glob)
    except TokcliError as error:
        if not str(error).startswith("glob: "):
            raise
        raise OptionError("{}{}", Option("glob"), str(error).removeprefix("glob")) from None
    # UTF-16 and UTF-32 are full of the zero bytes that mark other files as binary.
    any_bytes = inputs.raw or b"\0" in "a".encode(inputs.charset or "utf-8")
    packed = (*COMPRESSED, PARQUET) if inputs.field or inputs.default_field else COMPRESSED
    here = os.curdir + os.sep
    sources = [
        Source(path.removeprefix(here), path, size)
        for path, size, binary in files
        if not binary or any_bytes or path.lower().endswith(packed)
    ]
    return sources, dict(zip(_SKIPPED, (*counts, len(files) - len(sources)), strict=True))


def _folder(folder: str, inputs: InputOptions, skipped: dict[str, int]) -> list[Source]:
    sources, left_out = folder_files(folder, inputs)
    if not sources:
        reason = "It is empty"
        if any(left_out.values()):
            reason = Message("Skipped {}", _describe(left_out))
        matching = f" that matches {' or '.join(inputs.glob)}" if inputs.glob else ""
        raise TokcliError(Message("{} holds no file to read{}. {}.", folder, matching, reason))
    for reason, count in left_out.items():
        skipped[reason] += count
    return sources


def _describe(skipped: dict[str, int]) -> Message:
    phrases = []
    for reason, count in skipped.items():
        if count:
            remedy = Message(" (see {})", _REMEDIES[reason]) if reason in _REMEDIES else ""
            phrases.append(Message("{} {}{}", f"{count:,}", reason, remedy))
    return Message.joined(", ", phrases)
