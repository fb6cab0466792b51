"""The unit of work: about 1 MB of checked documents, and where each came from."""

from __future__ import annotations

from tokcli import _native
from tokcli.engine.documents.sources import BadInput, Source
from tokcli.engine.errors import Message, Option
from tokcli.engine.util.buffers import u32_view

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from tokcli.engine.documents.options import InputOptions
    from tokcli.engine.documents.raw_blocks import RawBlock, SourceRange


class Location:
    """Where a document, or a block's fragment of one, starts. It prints as `a.txt, line 3`."""

    __slots__ = ("kept", "offset", "record", "source", "unit")

    def __init__(self, source: Source, unit: str | None, record: int, offset: int) -> None:
        self.source = source
        self.unit = unit  # "line", "document", "record" or "row"; None for a whole source
        self.record = record  # from 1, within the source or its range
        self.offset = offset  # bytes into the source's text as read; 0 for a row
        self.kept: dict[str, object] | None = None  # `document_fragments` sets it to `Block.kept`

    def to_dict(self, key: str) -> dict[str, str | int]:
        """As reports give it: `{key: "a.jsonl", "line": 3}`."""
        return {key: self.source.name, **({self.unit: self.record} if self.unit else {})}

    def __str__(self) -> str:
        source = self.source
        if self.unit is None:
            return source.name
        number = self.record
        if source.start and self.unit == "line":  # a range's lines count from its own start
            number += source.line_counts.before(source)
        return f"{source.name}, {self.unit} {number}"


class Block:
    """Documents as (start, end) spans of `data`, in the form that the native engine takes.

    `open_start` says that the first document began in the block before, and `open_end` that the
    last continues in the next. A block may hold no document at all.
    """

    def __init__(self, raw: RawBlock, inputs: InputOptions) -> None:
        self.open_start = raw.open_start
        self.open_end = raw.open_end
        self.progress = raw.progress
        self.is_early = raw.is_early
        self.first_document = 0  # among all the input's; set when blocks are back in order
        self.notices = raw.notices
        self._ranges = raw.ranges
        self._line_numbers = raw.line_numbers
        self._inputs = inputs
        self._is_table = raw.row_ends is not None

        data = raw.data()
        self._kept_rows = raw.kept_rows
        self._records = data if inputs.kept else b""
        self._range_starts = [0]
        for source_range in raw.ranges if inputs.kept else ():
            self._range_starts.append(self._range_starts[-1] + source_range.length)
        field = None if self._is_table or not raw.ranges else raw.ranges[0].source.field
        delimiter = None
        if not self._is_table:
            delimiter = b"\n" if field else inputs.delimiter
        end = 0
        fields, spans, origins, bad = _native.find_documents(
            data,
            raw.row_ends or [end := end + source_range.length for source_range in raw.ranges],
            delimiter=delimiter,
            lines=inputs.lines or field is not None,
            field=field,
            crlf_to_lf=inputs.newlines == "lf",
            raw=inputs.raw,
            open_start=raw.open_start,
            open_end=raw.open_end,
        )
        self.spans = u32_view(spans)  # each document's start and end, in turn
        self._origins = u32_view(origins)  # each one's range, record in it, and offset in it
        self.data = data if fields is None else fields
        if raw.bad_rows:
            self._drop_rows(set(raw.bad_rows))
            bad += [([row, 0, 0], problem) for row, problem in raw.bad_rows.items()]
            bad.sort(key=lambda record: record[0])
        self._bad = bad
        self._error = raw.error

    def __len__(self) -> int:
        return len(self.spans) // 2

    def text(self, index: int) -> bytes:
        """One document, or as much of it as this block holds."""
        start, end = self.spans[2 * index : 2 * index + 2]
        return self.data[start:end]

    def texts(self) -> list[bytes]:
        spans, data = self.spans, self.data
        return [data[start:end] for start, end in zip(spans[::2], spans[1::2], strict=True)]

    def location(self, index: int) -> Location:
        return self._location(*self._origins[3 * index : 3 * index + 3])

    def kept(self, index: int) -> dict[str, object]:
        """Those of the fields `inputs.kept` that a document's record has."""
        from tokcli.engine.documents.records.kept import kept_fields

        owner, _, offset = self._origins[3 * index : 3 * index + 3]
        if self._is_table:
            return kept_fields(self._kept_rows[owner], self._inputs.kept)
        if self._ranges[owner].source.field is None:
            return {}
        start, stop = self._range_starts[owner] + offset, self._range_starts[owner + 1]
        end = self._records.find(b"\n", start, stop)
        try:
            return kept_fields(self._records[start : stop if end < 0 else end], self._inputs.kept)
        except (ValueError, RecursionError):
            problem = "a value is too long or too deeply nested for its fields to be kept"
            raise BadInput(f"{self.location(index)}: {problem}.") from None

    def by_source(self) -> Iterator[tuple[Source, int, int]]:
        """Each source, with the (start, stop) of its documents' indexes, which may be empty."""
        if len(self._ranges) == 1:
            yield self._ranges[0].source, 0, len(self)
            return
        from bisect import bisect_right

        owners, start = self._origins[::3], 0
        for index, source_range in enumerate(self._ranges):
            stop = len(self) if self._is_table else bisect_right(owners, index, start)
            yield source_range.source, start, stop
            start = stop

    @property
    def error_count(self) -> int:
        return len(self._bad) + 1 if self._error else len(self._bad)

    def errors(self) -> Iterator[tuple[Source, BadInput]]:
        """What is wrong with each record or file that the block leaves out."""
        for origin, reason in self._bad:
            location = self._location(*origin)
            yield location.source, BadInput(self._explain(location, self._range(origin[0]), reason))
        if self._error:
            yield self._error

    def _explain(self, location: Location, source_range: SourceRange, reason: str | None) -> str:
        skip_bad = Option("skip_bad", True)
        if reason is not None:
            if reason == "records that end in a lone CR":
                reason = Message("{} need {}", reason, Option("newlines", "lf"))
            return Message(
                "{}: {}.\nCheck the record and {}, or add {}.",
                location,
                reason,
                Option("field"),
                skip_bad,
            )
        if location.source.format in ("csv", "tsv", "json"):
            charset = Option("charset", "cp1252")
            return Message("{} is not UTF-8. Name its encoding, as in {}.", location, charset)
        if self._is_table or location.source.texts is not None:
            return Message(
                "{} is not UTF-8. Add {}{}.", location, skip_bad, self._inputs.or_raw(" or")
            )
        converted = ""
        if self._inputs.newlines == "lf":
            converted = Message(" (after {})", Option("newlines"))
        return Message(
            "{} is not UTF-8 at offset {}{}.\nName its encoding, as in {} or utf-16{}.",
            location,
            location.offset + source_range.mark_length,
            converted,
            Option("charset", "cp1252"),
            self._inputs.or_raw(", or take any bytes with"),
        )

    def _range(self, index: int) -> SourceRange:
        return self._ranges[0 if self._is_table else index]

    def _location(self, index: int, record: int, offset: int) -> Location:
        source_range = self._range(index)
        source = source_range.source
        if self._line_numbers:
            return Location(source, "line", self._line_numbers[index], 0)
        if self._is_table:
            return Location(source, "row", source_range.record + index + 1, 0)
        if source.format == "json":
            return Location(source, "record", source_range.record + record + 1, 0)
        unit = None
        if source.field or self._inputs.lines:
            unit = "line"
        elif self._inputs.separator or source.texts is not None:
            unit = "document"
        return Location(
            source, unit, source_range.record + record + 1, source_range.offset + offset
        )

    def _drop_rows(self, rows: set[int]) -> None:
        kept = [index for index, row in enumerate(self._origins[::3]) if row not in rows]
        self.spans = u32_view(b"".join([self.spans[2 * at : 2 * at + 2] for at in kept]))
        self._origins = u32_view(b"".join([self._origins[3 * at : 3 * at + 3] for at in kept]))
