"""The input of the functions that show what they read, where each text is named by itself.

Each member of a list or a tuple is one input, as each argument is on the command line. Any other
iterable is read lazily, and there a run of strings is one input, named `<texts>`.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tokcli.engine.documents.listing import Listing, find_sources
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents
from tokcli.engine.documents.sources import Source, exact_bytes, path_argument
from tokcli.engine.observer import SILENT, Observer
from tokcli.tools.common.arguments import source_inputs
from tokcli.tools.common.keywords import SourceLike


class TextArgument(str):
    """A text from the command line. It is read as a file's content is: without a leading BOM."""


@dataclass(frozen=True)
class PathArgument:
    """A path from the command line. It keeps its spelling, and "-" is stdin."""

    name: str

    def __fspath__(self) -> str:
        return self.name


def named_inputs(source: SourceLike, options: Mapping[str, Any]) -> InputOptions:
    """`source_inputs`, with a lone text as a list of one."""
    return source_inputs([source] if isinstance(source, str | bytes) else source, options)


def named_documents(
    inputs: InputOptions, threads: int | None = None, observer: Observer = SILENT
) -> Documents:
    """Lists the input, and reads nothing yet."""
    items = inputs.items
    if not (isinstance(items, list | tuple) and items):
        return Documents(inputs, threads=threads, observer=observer)
    if not any(isinstance(item, str | bytes) for item in items):
        paths = inputs.replace(paths=map(_path_name, items), items=None)
        return Documents(paths, threads=threads, observer=observer)
    reading = inputs.with_paths([])
    sources = Listing()
    for item in items:
        if isinstance(item, str | bytes):
            sources.append(_text_source(item, reading, observer))
        else:
            sources.add(find_sources(reading.with_paths([_path_name(item)]), observer))
    if inputs.files_from is not None:
        sources.add(find_sources(inputs.replace(items=None), observer))
    return Documents(reading, sources=sources, threads=threads, observer=observer)


def _text_source(text: str | bytes, reading: InputOptions, observer: Observer) -> Source:
    content = text if isinstance(text, TextArgument) else exact_bytes(text)
    (source,) = find_sources(reading.replace(text=content, glob=[], data_split=None), observer)
    source.name = text.decode(errors="surrogateescape") if isinstance(text, bytes) else str(text)
    return source


def _path_name(item: object) -> str:
    if not isinstance(item, os.PathLike):
        raise TypeError(f"an input is a string or a path object, not {type(item).__name__}")
    return item.name if isinstance(item, PathArgument) else path_argument(item)
