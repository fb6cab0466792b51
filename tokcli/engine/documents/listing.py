"""From arguments to the sources that they name, with folders walked."""

from __future__ import annotations

import os

from tokcli.engine.documents.detect import choose_fields
from tokcli.engine.documents.locations import is_folder, named_source
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.sources import (
    KEYBOARD_NOTICE,
    STDIN,
    TEXTS,
    Source,
    exact_bytes,
    path_argument,
    text_source,
)
from tokcli.engine.errors import Message, Option, OptionError, TokcliError
from tokcli.engine.observer import SILENT, Observer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from tokcli.engine.documents.folders.entries import Skipped
    from tokcli.engine.documents.folders.folder_files import FolderFiles
    from tokcli.engine.documents.options import Text
    from tokcli.engine.documents.skipped import SkippedFiles

    Item = Text | os.PathLike[str]


class Listing(list[Source]):
    """The sources to read, with the `skipped` entries and the chosen `splits`."""

    def __init__(self, sources: Iterable[Source] = ()) -> None:
        super().__init__(sources)
        self.skipped: list[Skipped] = []
        self.splits: list[str] = []

    @property
    def skipped_files(self) -> tuple[SkippedFiles, ...]:
        if not self.skipped:
            return ()
        from tokcli.engine.documents.skipped import tally

        return tally(self.skipped)

    def add(self, other: Listing) -> None:
        self.extend(other)
        self.skipped += other.skipped
        self.splits += other.splits

    def with_sources(self, sources: Iterable[Source]) -> Listing:
        """Some of the sources, with all that is known of the whole."""
        part = Listing(sources)
        part.skipped, part.splits = self.skipped, self.splits
        return part


def find_sources(
    inputs: InputOptions,
    observer: Observer = SILENT,
    *,
    is_output: Callable[[str], bool] | None = None,
    warn_of_repeats: bool = True,
) -> Listing:
    """Lists everything before anything is read, so that a wrong name stops a job at once.

    The exception is `inputs.items`, which is listed only up to its first text. If a path follows
    that, the returned list grows while it is read. So do not copy it before reading.

    `is_output(name)` tells the job's own files, which are left out and not counted.
    """
    if inputs.items is not None:
        sources = Listing()
        if inputs.names_files:
            sources = find_sources(
                inputs.replace(items=None), observer, warn_of_repeats=warn_of_repeats
            )
        _list_items(iter(inputs.items), [], sources, inputs, observer)
        return sources
    sources = Listing([] if inputs.text is None else [text_source(inputs.text)])
    paths, has_folder = inputs.arguments, inputs.files_from is not None
    for path in paths:
        if is_folder(path, inputs):
            has_folder = True
            sources.add(_folder(path, inputs, observer, is_output))
        elif not (is_output and is_output(path)):
            sources.append(named_source(path, inputs))
    if inputs.files_from is not None:
        sources.add(_folder(None, inputs, observer, is_output))
    for name in "glob", "data_split":
        if getattr(inputs, name) and not has_folder:
            raise OptionError(
                "{} chooses among the files of a folder. Name a folder, or drop it.", Option(name)
            )
    if "-" in paths and os.isatty(0):
        observer.notice(KEYBOARD_NOTICE)
    if sources.skipped:
        _announce(sources, inputs, observer)
    if inputs.is_data_set and warn_of_repeats and len(paths) + bool(inputs.files_from) > 1:
        warn_of_repeated_files(sources, observer)
    choose_fields(sources, inputs, observer)
    return sources


def _list_items(
    items: Iterator[Item],
    paths: list[str],
    sources: Listing,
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
        sources.add(find_sources(inputs.with_paths(paths), observer))
    if first_text is not None:
        sources.append(Source(TEXTS, field=inputs.field, texts=texts(first_text)))


def _item_path(item: object) -> str:
    if not isinstance(item, os.PathLike):
        raise TypeError(f"an input is a string or a path object, not {type(item).__name__}")
    return path_argument(item)


def _folder(
    folder: str | None,
    inputs: InputOptions,
    observer: Observer,
    is_output: Callable[[str], bool] | None,
) -> Listing:
    """The files to read of a folder, or with None of the list in `files_from`."""
    from tokcli.engine.documents.folders.folder_files import FolderFiles

    found = FolderFiles(inputs, is_output)
    if folder is None:
        from tokcli.engine.documents.folders.listed_files import list_files

        found.add(*list_files(inputs))
    else:
        found.add_folder(folder)
    name = Message("{}", Option("files_from")) if folder is None else folder
    name = STDIN if name == "-" else name
    if not found.files:
        raise _nothing_to_read(name, found, inputs)
    if inputs.data_split and any(one.reason == "data" for one in found.skipped):
        raise OptionError(
            "{} chooses among records. To read those of {}, add {}.",
            *(Option("data_split"), name, Option("field", metavar="NAME")),
        )
    listing = Listing(found.files)
    if inputs.data_split or (inputs.reads_records and (inputs.field or not inputs.raw)):
        from tokcli.engine.documents.data_sets.selection import select_files

        selection = select_files(name, folder, found, inputs, observer)
        for file, reason in selection.left_out.items():
            found.skip(file, reason)
        listing = Listing(selection.files)
        listing.splits += filter(None, [selection.split])
    listing.skipped = found.skipped
    return listing


def _nothing_to_read(name: str, found: FolderFiles, inputs: InputOptions) -> TokcliError:
    from tokcli.engine.documents.skipped import advice, describe, may_hold_text, tally

    reason: str = "It is empty."
    if found.skipped:
        reason = Message("Skipped {}.", describe(tally(found.skipped)))
    if entry := next(filter(may_hold_text, found.skipped), None):
        reason = Message("{}\n{}", reason, advice(entry))
    matching = f" that matches {' or '.join(inputs.glob)}" if inputs.glob else ""
    return TokcliError(Message("{} holds no file to read{}. {}", name, matching, reason))


def _announce(sources: Listing, inputs: InputOptions, observer: Observer) -> None:
    from tokcli.engine.documents.skipped import announce

    if len(inputs.arguments) > 1:  # what a folder skips is still read, if it is also named
        named = set(map(os.path.normpath, inputs.arguments))
        sources.skipped = [
            one for one in sources.skipped if os.path.normpath(one.name) not in named
        ]
    announce(sources.skipped, inputs, observer)


def warn_of_repeated_files(sources: Listing, observer: Observer) -> None:
    """Naming a file twice is a way to weigh it, so it is read twice. More often it is a slip."""
    seen, repeats = set(), []
    for source in sources:
        if source.path is not None:
            if (real := os.path.realpath(source.path)) in seen:
                repeats.append(source.name)
            seen.add(real)
    if repeats:
        others = f", as are {len(repeats) - 1:,} more files" if repeats[1:] else ""
        observer.warning(
            f"{repeats[0]} is given more than once, and is read each time{others}. "
            "To read it once, drop the argument that repeats it."
        )
