"""The lines by which the summaries of `train` and `pack` say how their input was read."""

from collections.abc import Iterator, Sequence

from tokcli.engine.documents.skipped import REASONS, SkippedFiles
from tokcli.engine.documents.summary import InputSummary
from tokcli.render.common.escapes import visible
from tokcli.render.common.numbers import counted

_NAMES = {"jsonl": "JSON Lines", "parquet": "Parquet", "arrow": "Arrow", "text": "plain text"}
_MAX_START_COLUMNS = 58  # so that the line fits a terminal of 80
_FIRST_WIDE_CHARACTER = "\u1100"


def input_facts(
    summary: InputSummary | None, skipped_files: Sequence[SkippedFiles]
) -> Iterator[tuple[str, str]]:
    """Each line's label and value. Users' text in them is made visible."""
    if summary:
        yield "Input", visible(_how_read(summary))
    if summary and summary.first_document:
        yield "Starts with", _quoted(summary.first_document)
    if skipped := [f"{one.files:,} {REASONS[one.reason]}" for one in skipped_files]:
        yield "Skipped", ", ".join(skipped)


def _how_read(summary: InputSummary) -> str:
    """Such as `3 files of Parquet, field "text", split train`."""
    formats = (
        f"{counted(files, 'file')} of {_NAMES.get(format, format.upper())}"
        for format, files in summary.formats
    )
    parts = [" and ".join(formats)]
    if summary.field:
        parts.append(f'field "{summary.field}"')
    if summary.split:
        parts.append(f"split {summary.split}")
    return ", ".join(parts)


def _quoted(text: str) -> str:
    shown, columns = "", 0
    for character in map(visible, text):
        columns += 2 if character >= _FIRST_WIDE_CHARACTER else len(character)
        if columns > _MAX_START_COLUMNS:
            return f"“{shown}…”"
        shown += character
    return f"“{shown}”"
