"""Decides how each source is read: its format, and the field that holds its text."""

from __future__ import annotations

from tokcli.engine.documents.binaries import binary_kind, is_other_charset
from tokcli.engine.documents.raw_blocks import BLOCK_SIZE
from tokcli.engine.documents.sniff import Records, may_be_records, sniff
from tokcli.engine.documents.sources import JSON_LINES, PARQUET, BadInput, Source
from tokcli.engine.documents.streams import open_stored, peek
from tokcli.engine.errors import Message, Option

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tokcli.engine.documents.options import InputOptions
    from tokcli.engine.observer import Observer

COLUMNAR = ("parquet", "arrow")
# These names alone make a file records. The others only settle what its content leaves open.
_FORMAT_BY_NAME = {**dict.fromkeys(JSON_LINES, "jsonl"), PARQUET: "parquet"}
_HINT_BY_NAME = {
    **_FORMAT_BY_NAME,
    **{".json": "json", ".csv": "csv", ".tsv": "tsv", ".arrow": "arrow", ".feather": "arrow"},
}
_SAMPLE_BYTES = (1 << 16, 1 << 21, 1 << 26)  # the larger ones are for very long first records
_EARLY_SOURCES = 100
_MAX_POINTER_BYTES = 1024


def choose_fields(sources: list[Source], inputs: InputOptions, observer: Observer) -> None:
    """Sets each source's `format` and `field`.

    Most small files of a long list, and a live pipe, are set by name for now, and keep a
    `detector`. It looks at their content when they are read, so that none is opened twice.
    """
    detector = Detector(inputs)
    is_automatic = not detector.is_asked and inputs.input_format == "auto" and not inputs.raw
    for index, source in enumerate(sources):
        # A shortcut for the many small files of a large folder, which gives the same result.
        is_small = source.relative and (source.size or 0) < BLOCK_SIZE
        is_late = index >= _EARLY_SOURCES and is_small and source.extension not in _HINT_BY_NAME
        if is_automatic and is_late:
            source.detector = detector
            continue
        detector.apply(source, _records_by_name(source, inputs))
        if inputs.input_format == "text" or (source.data is not None and not detector.is_asked):
            continue
        if inputs.raw and not detector.is_asked:
            continue
        source.detector = detector
        if _is_worth_opening(source, index, inputs) and (message := detector.detect(source)):
            (observer.warning if detector.field else observer.notice)(message)


def is_records(source: Source, inputs: InputOptions) -> bool:
    """Whether a source holds records, with or without the wanted field. This reads its start.

    One that cannot be read counts too, so that a damaged shard leaves a folder its splits.
    """
    if inputs.input_format == "text":
        return False
    try:
        start = peek(source, _SAMPLE_BYTES[0], wait=True)
        return bool(source.error or _find_records(source, inputs, start))
    except BadInput:
        return True


def settle(source: Source, data: bytes | None = None) -> str | None:
    """Finishes a detection that was put off, and returns what the user should be told, if anything.

    `data` is the source's content, if the caller has read it.
    """
    return source.detector.detect(source, data) if source.detector else None


class Detector:
    """Detects the sources of one listing. Of records read as text, it reports only the first."""

    def __init__(self, inputs: InputOptions) -> None:
        self._inputs = inputs
        self._has_spoken = False
        self.field = _wanted_field(inputs)
        self.is_asked = inputs.field is not None  # the user has said that the input is records

    def detect(self, source: Source, data: bytes | None = None) -> str | None:
        inputs = self._inputs
        source.detector = None
        is_live = source.is_pipe and not inputs.default_field
        try:
            start = _start(source, wait=not is_live) if data is None else data
            kind = binary_kind(start, source.extension)
            if kind and self.refuses(source, kind):
                source.format, source.field = "binary", None
                return None
            if not kind and not self._is_worth_sniffing(source, start, is_late=data is not None):
                return self._lookalike(source, start)
            records = _find_records(source, inputs, start[: _SAMPLE_BYTES[0]], is_live)
        except BadInput:
            return None  # reading it reports the cause, in its turn
        self.apply(source, records)
        if records is None:
            return self._lookalike(source, start)
        if source.format != "text" or self._has_spoken:
            return None
        self._has_spoken = True
        return self._read_as_text(source, records)

    def apply(self, source: Source, records: Records | None) -> None:
        """Reads `source` as these records if the command takes them, and otherwise as text."""
        source.format, source.field = "text", None
        if records is None:
            return
        from tokcli.engine.documents.records.fields import matching_fields

        matches = matching_fields(self.field, records.fields)
        is_declared = self.is_asked or source.extension in _FORMAT_BY_NAME
        is_taken = self.field is not None and self._inputs.delimiter is None
        if records.format in COLUMNAR or (is_taken and (is_declared or matches)):
            source.format = records.format
            source.field = matches[0] if len(matches) == 1 else self.field

    def _is_worth_sniffing(self, source: Source, start: bytes, *, is_late: bool) -> bool:
        """Whether to look for records in a source.

        With no field wanted, finding some only leads to a notice. So past a folder's first files,
        they are then looked for only where the name suggests them.
        """
        if self.field is None and self._has_spoken:
            return False
        if self.is_asked or self._inputs.charset or source.extension in _HINT_BY_NAME:
            return True
        if self.field is None and is_late and source.relative:
            return False
        return may_be_records(start, self.field)

    def refuses(self, source: Source, kind: str) -> bool:
        """Whether a source of this `binary_kind` is an error to read."""
        inputs = self._inputs
        if inputs.raw or kind in COLUMNAR or source.data is not None:
            return False
        if inputs.charset or "\0" in (inputs.separator or ""):
            return not is_other_charset(kind)
        return kind != "zeros" or not source.is_pipe

    def _lookalike(self, source: Source, start: bytes) -> str | None:
        """A folder's small files are passed over, since a repository has JSON of every shape."""
        if not self.field or (source.relative and len(start) < _SAMPLE_BYTES[0]):
            return None
        if self._has_spoken or self._inputs.delimiter is not None:
            return None
        from tokcli.engine.documents.lookalikes import lookalike_warning

        message = lookalike_warning(source.name, start[: _SAMPLE_BYTES[0]], self.field)
        self._has_spoken = message is not None
        return message

    def _read_as_text(self, source: Source, records: Records) -> str:
        from tokcli.engine.documents.records.fields import list_fields

        field = Option("field", metavar="NAME")
        if self.field and self._inputs.delimiter is None:
            return Message(
                '{} has no field "{}", so it is read as plain text.\nIts records have: {}. Add {}.',
                source.name,
                self.field,
                list_fields(records.fields),
                field,
            )
        syntax = "JSON" if records.format in ("json", "jsonl") else "header"
        return Message(
            "{} is read as plain text, {} and all. For its records, add {}.",
            source.name,
            syntax,
            field,
        )


def refused_kind(source: Source) -> str:
    """What a source is, whose format is "binary"."""
    return binary_kind(_start(source, wait=False), source.extension) or "binary"


def _start(source: Source, *, wait: bool) -> bytes:
    """The first bytes of its content, or of a Git LFS pointer that is named as compressed."""
    try:
        return peek(source, _SAMPLE_BYTES[0], wait=wait)
    except BadInput:
        if source.compressed and source.size and source.size < _MAX_POINTER_BYTES:
            with open_stored(source, peeking=True) as file:
                if binary_kind(stored := file.read(source.size)) == "lfs-pointer":
                    return bytes(stored)
        raise


def _is_worth_opening(source: Source, index: int, inputs: InputOptions) -> bool:
    """Whether to look at a source now, so that a long job warns before it starts."""
    if source.is_pipe:
        return index == 0 and inputs.default_field is not None
    if source.store:
        return index == 0
    if index < _EARLY_SOURCES:
        return True
    is_large = (source.size or 0) >= BLOCK_SIZE
    return inputs.default_field is not None and (is_large or source.extension in _HINT_BY_NAME)


def _wanted_field(inputs: InputOptions) -> str | None:
    if inputs.field is not None or inputs.input_format == "text":
        return inputs.field
    return inputs.default_field


def _records_by_name(source: Source, inputs: InputOptions) -> Records | None:
    """What the options and the file's name say, before its content is seen."""
    if inputs.input_format != "auto":
        return None if inputs.input_format == "text" else Records(inputs.input_format)
    if inputs.field is not None:
        hint = _HINT_BY_NAME.get(source.extension, "jsonl")
        return Records("jsonl" if hint == "json" else hint)
    known = _FORMAT_BY_NAME.get(source.extension)
    return Records(known) if known and (inputs.default_field or not inputs.raw) else None


def _find_records(
    source: Source, inputs: InputOptions, start: bytes, is_live: bool = False
) -> Records | None:
    """The content decides, unless the format is given. What it leaves open, the name decides."""
    named = _records_by_name(source, inputs)
    is_given = inputs.input_format != "auto"
    kind = binary_kind(start)
    if kind in COLUMNAR:
        return named if is_given else Records(kind)
    if is_given and inputs.input_format not in ("json", "jsonl"):
        return named
    if named and source.extension == PARQUET and not is_given:
        return named
    found = _sniff_more_as_needed(source, inputs, start, is_live, is_declared=named is not None)
    if found is None or (is_given and found.format != inputs.input_format):
        return named
    return found


def _sniff_more_as_needed(
    source: Source, inputs: InputOptions, start: bytes, is_live: bool, *, is_declared: bool
) -> Records | None:
    field, hint = _wanted_field(inputs), _HINT_BY_NAME.get(source.extension)
    is_whole = not is_live and len(start) < _SAMPLE_BYTES[0]
    while True:
        text = start
        if inputs.charset and source.data is None:
            text = _transcoded(start, inputs.charset)
        try:
            return sniff(text, field, hint, is_whole=is_whole, is_declared=is_declared)
        except EOFError:
            if len(start) >= _SAMPLE_BYTES[-1] or (is_live and not is_declared):
                return None
        size = next(size for size in _SAMPLE_BYTES if size > len(start))
        if is_live and len(start) < _SAMPLE_BYTES[0]:  # it waits for one more byte, and no longer
            is_whole = len(peek(source, len(start) + 1, wait=True)) == len(start)
            start = peek(source, size)
        elif is_live:
            return None
        else:
            start = peek(source, size, wait=True)
            is_whole = len(start) < size


def _transcoded(start: bytes, charset: str) -> bytes:
    try:
        return start.decode(charset, "replace").encode(errors="replace")
    except UnicodeError:  # a few codecs cannot replace; reading will say what is wrong
        return b""
