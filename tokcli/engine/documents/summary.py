"""How a job's input was read, for its summary: the format, field and split, and how it starts."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from tokcli.engine.documents.listing import Listing
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents
from tokcli.engine.documents.skipped import SkippedFiles, skipped_dict
from tokcli.engine.documents.sources import WHOLE_ROW, Source
from tokcli.engine.documents.texts import last_character_start
from tokcli.engine.errors import TokcliError

_MAX_CHARACTERS = 100
_BLOCK_BYTES = 1 << 12
_MAX_FILES_TRIED = 8


@dataclass(frozen=True, kw_only=True)
class InputSummary:
    """How the input was read.

    Attributes:
        formats: Each format that was read, such as "text" or "jsonl", and its number of files.
        field: The field or column that held the text, if there were records.
        split: The split of a data set, such as "train", or "en/train" if it has several configs.
        first_document: Up to 100 characters of the start of the first document that has any.
    """

    formats: tuple[tuple[str, int], ...]
    field: str | None
    split: str | None
    first_document: str | None


def summarize_input(listing: Listing, inputs: InputOptions, *, chat: bool = False) -> InputSummary:
    """Call it after the reading, since only that shows what a pipe holds.

    With `chat` the records are conversations: none is quoted, and a file read as text is JSON.
    """
    named = (source.field for source in listing if source.field)
    fields = dict.fromkeys(name for name in named if not name.startswith(WHOLE_ROW))
    starts = (_start(source, inputs) for source in listing[:_MAX_FILES_TRIED])
    start = None if chat else next(filter(None, starts), None)
    read = (source for source in listing if source.format != "binary")  # those were skipped
    formats = ("json" if chat and one.format == "text" else one.format for one in read)
    return InputSummary(
        formats=tuple(Counter(formats).items()),
        field=", ".join(fields) or None,
        split=", ".join(dict.fromkeys(listing.splits)) or None,
        first_document=start.decode(errors="replace")[:_MAX_CHARACTERS] if start else None,
    )


def input_report(
    summary: InputSummary | None, skipped_files: tuple[SkippedFiles, ...]
) -> dict[str, Any]:
    """The keys by which the reports of `train` and `pack` describe their input."""
    read = asdict(summary) | {"formats": dict(summary.formats)} if summary else None
    return {"input": read, "skipped_files": skipped_dict(skipped_files)}


def _start(source: Source, inputs: InputOptions) -> bytes | None:
    """A file's start is read now if another process read the file, or only a part of it."""
    if source.first_text is None and not source.is_pipe and source.texts is None:
        documents = Documents(inputs, sources=[source], threads=1, block_size=_BLOCK_BYTES)
        try:
            any(source.first_text for _ in documents.blocks(last_character_start))
        except TokcliError:
            return None  # the job itself has reported or skipped it
    return source.first_text
