"""Lists the input, and gives the text of each record, whatever format holds it."""

from __future__ import annotations

import codecs
import json
from collections.abc import Callable, Iterator
from itertools import count

from tokcli.engine.documents.binaries import binary_kind
from tokcli.engine.documents.blocks import Location
from tokcli.engine.documents.detect import COLUMNAR, Detector, settle
from tokcli.engine.documents.listing import Listing, find_sources
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.pipes import has_ended
from tokcli.engine.documents.reader import Documents
from tokcli.engine.documents.records.fields import matching_fields
from tokcli.engine.documents.sources import JSON_LINES, PARQUET, WHOLE_ROW, BadInput, Source
from tokcli.engine.documents.streams import peek
from tokcli.engine.documents.texts import document_fragments, last_character_start
from tokcli.engine.observer import Observer
from tokcli.tools.chat.input.conversation import (
    MAX_CONVERSATION_CHARS,
    BadConversation,
    is_conversation,
    too_long,
)
from tokcli.tools.chat.input.field import listed_conversations, named_field
from tokcli.tools.chat.input.json_stream import JsonValues

# A record's text, or why it has none. `None` among records says that a pipe may now wait.
Record = tuple[Location, str | BadConversation]

_SAMPLE_BYTES = 1 << 16
_FORMAT_BY_NAME = {**dict.fromkeys(JSON_LINES, "jsonl"), PARQUET: "parquet"}
_FORMAT_BY_NAME |= {".csv": "csv", ".tsv": "tsv"}
_TABLES = (*COLUMNAR, "csv", "tsv")
_COLUMNS = ("messages", "conversations", "conversation", "instruction", "prompt")


class Item(str):
    """The text of a record that was taken out of the named field, and so has no such field."""


def conversation_sources(
    inputs: InputOptions,
    observer: Observer,
    *,
    is_output: Callable[[str], bool] | None = None,
    warn_of_repeats: bool = True,
) -> Listing:
    """Lists the input. Each source's format is settled when it is first read or divided."""
    whole = inputs.replace(field=None, input_format="text", whole_records=True)
    sources = find_sources(whole, observer, is_output=is_output, warn_of_repeats=warn_of_repeats)
    detector = _Detector(inputs)
    for source in sources:
        source.detector = detector
    return sources


class _Detector:
    """Gives a source its format. "text" stands for JSON values, with any line ends in them."""

    def __init__(self, inputs: InputOptions) -> None:
        self._given, self._field = inputs.input_format, named_field(inputs)
        self._is_data_set = inputs.is_data_set
        self._refuses = Detector(inputs).refuses

    def detect(self, source: Source, data: bytes | None = None) -> None:
        source.detector = None
        try:
            start = peek(source, _SAMPLE_BYTES)
        except BadInput:
            start = b""  # reading it reports the cause, in its turn
        if (kind := binary_kind(start, source.extension)) and self._refuses(source, kind):
            source.format, source.field = "binary", None
            return
        found = self._by_content(source, start) if self._given == "auto" else self._given
        source.format = "text" if found == "json" else found
        source.field = WHOLE_ROW if found in COLUMNAR else None
        if found in ("csv", "tsv"):
            source.field = WHOLE_ROW + (self._column(start.splitlines(keepends=True)) or "")

    def _by_content(self, source: Source, start: bytes) -> str:
        if (kind := binary_kind(start)) in COLUMNAR:
            return kind
        if source.extension in _FORMAT_BY_NAME:
            return _FORMAT_BY_NAME[source.extension]
        if start.removeprefix(codecs.BOM_UTF8).lstrip().startswith((b"{", b"[")):
            return "jsonl" if self._is_data_set and _starts_json_lines(start) else "text"
        return "csv" if self._column(start.splitlines(keepends=True)[:1]) else "text"

    def _column(self, lines: list[bytes]) -> str | None:
        """The column of conversations, if these lines have a header that names one."""
        from tokcli.engine.documents.records.csv_table import find_header  # JSON has no need of it

        lines = [line.removeprefix(codecs.BOM_UTF8) for line in lines]
        for name in [self._field, self._field.partition(".")[0]] if self._field else _COLUMNS:
            if (header := find_header(lines, name)) and matching_fields(name, header.names):
                return name
        return None


def _starts_json_lines(start: bytes) -> bool:
    """Whether each of the first two lines is a whole object."""
    lines = start.split(b"\n", 2)[:2]
    try:
        return len(lines) == 2 and all(isinstance(json.loads(line), dict) for line in lines)
    except (ValueError, RecursionError):
        return False


def _is_live(source: Source) -> bool:
    """Whether a pipe is still open, and its first line, as far as it has come, is one record."""
    try:
        line, end, _ = peek(source, _SAMPLE_BYTES).lstrip().partition(b"\n")
        if has_ended(source.path):
            return False
        if not end:
            return line.startswith(b"{")
        value = json.loads(line)
    except (BadInput, ValueError, RecursionError):
        return False
    if isinstance(value, list):  # of messages, and not of records
        return bool(value) and isinstance(value[0], dict) and bool({"role", "from"} & set(value[0]))
    return isinstance(value, dict)


class Records:
    """The records of one source. With `are_prompts` they are rendered text, and not JSON."""

    def __init__(
        self, source: Source, inputs: InputOptions, observer: Observer, *, are_prompts: bool
    ) -> None:
        if are_prompts:
            source.detector = None
        settle(source)
        self._source, self._field = source, named_field(inputs)
        by_line = source.format not in _TABLES and (inputs.lines or source.format == "jsonl")
        self._is_stream = source.format == "text" and not (by_line or are_prompts)
        # Only lines are passed on before a block is full.
        self._is_live = self._is_stream and source.is_pipe and _is_live(source)
        lines = by_line or self._is_live
        as_text = inputs.replace(field=None, input_format="text", lines=lines, offers_raw=False)
        self.documents = Documents(as_text, sources=[source], threads=1, observer=observer)

    def __iter__(self) -> Iterator[Record | None]:
        if not self._is_stream:
            yield from self._documents()
        elif self._is_live:
            yield from self._values(Location(self._source, None, 0, 0), JsonValues(self._lines()))
        else:
            for location, fragments in document_fragments(self.documents):
                yield from self._values(location, JsonValues(fragments))

    def _lines(self) -> Iterator[str]:
        """The lines that have come, joined again, since a later value may take several."""
        line = 1
        for block in self.documents.blocks(last_character_start):
            parts = []
            for index, data in enumerate(block.texts()):
                number = block.location(index).record  # a skipped line stays, as an empty one
                parts += ["\n" * (number - line), data.decode()]
                line = number
            if parts and not block.open_end:
                parts.append("\n")
                line += 1
            yield "".join(parts)
            self.documents.observer.advance(block.progress)

    def _documents(self) -> Iterator[Record | None]:
        """Each line or row. A long line comes in fragments, which are kept up to the limit."""
        fragments: list[str] = []
        length, location = 0, None
        for block in self.documents.blocks(last_character_start):
            last = len(block) - 1
            for index, data in enumerate(block.texts()):
                if location is None or index or not block.open_start:
                    fragments, length, location = [], 0, block.location(index)
                text = data.decode()
                was_short = length <= MAX_CONVERSATION_CHARS
                if (length := length + len(text)) > MAX_CONVERSATION_CHARS:
                    if was_short:
                        yield location, too_long()
                    continue
                fragments.append(text)
                is_whole = index < last or not block.open_end
                if is_whole and (text := "".join(fragments)) and not text.isspace():
                    yield location, text
            self.documents.observer.advance(block.progress)
            if self._source.is_pipe:
                yield None

    def _values(self, location: Location, values: JsonValues) -> Iterator[Record | None]:
        """The records of a file, which may hold one JSON value after another."""
        may_be_alone = not self._is_live  # a file's only value needs no line number
        while opening := values.peek():
            here = Location(location.source, "line", values.line, 0)
            try:
                if opening == "[" and self._is_record(values.first_item()):
                    yield from _items(location.source, values)
                else:
                    text = values.text()
                    yield from self._within(
                        location if may_be_alone and not values.peek() else here, text
                    )
            except BadConversation as error:
                yield location if may_be_alone else here, with_example(error, "A conversation is")
                if self._is_live:
                    yield None
                values.skip_bad_value()
            if self._is_live and values.may_wait:
                yield None
            may_be_alone = False

    def _within(self, location: Location, text: str) -> Iterator[Record]:
        """A JSON value is one record, unless its field holds a list of them."""
        if not (listed := self._field and listed_conversations(json.loads(text), self._field)):
            yield location, text
        for number, one in enumerate(listed or (), 1):
            yield Location(location.source, "conversation", number, 0), Item(json.dumps(one))

    def _is_record(self, item: object) -> bool:
        """Whether an array's item is a record, and not a part of one."""
        if self._field and not self._field[0].isdigit():
            return True
        return is_conversation(item)


def _items(source: Source, values: JsonValues) -> Iterator[Record]:
    """The records of an array. A syntax error in it cannot be skipped."""
    values.take("[")
    for number in count(1):
        location = Location(source, "conversation", number, 0)
        try:
            yield location, values.text()
            if values.take(",", "]") == "]":
                return
        except BadConversation as error:
            raise BadInput(f"{location}: {error} Mend the array, or use JSON Lines.") from None


def with_example(error: BadConversation, lead: str) -> BadConversation:
    example = '{"messages": [{"role": "user", "content": "Hi"}]}'
    return BadConversation(f"{error}\n{lead} like {example}.")
