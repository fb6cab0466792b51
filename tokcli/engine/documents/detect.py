"""Tells which sources are records, and which field holds their text."""

from __future__ import annotations

from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.sources import (
    JSON_LINES,
    PARQUET,
    Source,
)
from tokcli.engine.errors import Message, Option
from tokcli.engine.observer import Observer

TYPE_CHECKING = False
if TYPE_CHECKING:
    pass


def choose_fields(sources: list[Source], inputs: InputOptions, observer: Observer) -> None:
    plain = None
    for source in sources:
        source.field = inputs.field
        if inputs.field is None and (extension := source.extension) in (*JSON_LINES, PARQUET):
            if inputs.default_field and (extension == PARQUET or inputs.delimiter is None):
                source.field = inputs.default_field
            elif extension != PARQUET:
                plain = plain or source
    if plain and not inputs.raw:
        observer.notice(
            Message(
                "{} is read as plain text, JSON and all. For its records, add {}.",
                plain.name,
                Option("field", metavar="NAME"),
            )
        )
