"""The unit of work: about 1 MB of checked documents, and where each came from."""

from __future__ import annotations

from tokcli import _native
from tokcli.engine.documents.byte_reader import BadInput, ByteReader
from tokcli.engine.documents.sources import PARQUET, Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from tokcli.engine.documents.options import InputOptions
    from tokcli.engine.documents.raw_blocks import RawBlock, SourceRange


class Location:
    """Where a document, or a block's piece of one, starts. It prints as `a.txt, line 3`."""

    __slots__ = ("offset", "record", "source", "unit")

    def __init__(self, source: Source, unit: str | None, record: int, offset: int) -> None:
        self.source = source
        self.unit = unit  # "line", "document" or "row"; None if the source is one document
        self.record = record  # from 1, within the source or its range
        self.offset = offset  # bytes into the source's text as read; 0 for a row

    def __str__(self) -> str:
        source = self.source
        if self.unit is None:
            return source.name
        before = ByteReader(Source(source.name, source.path, source.start), 1 << 20)
        by_line = source.start and self.unit == "line"  # rows are numbered within the whole file
        skipped = sum(chunk.count(b"\n") for chunk in before.exact()) if by_line else 0
        return f"{source.name}, {self.unit} {skipped + self.record}"


class Block:
    """Documents as (start, end) spans of `data`, in the form that the native engine takes.

    `open_start` says that the first document began in the block before, and `open_end` that the
    last goes on in the next. A block may hold no document at all.
    """

    def __init__(self, batch: RawBlock, inputs: InputOptions) -> None:
        self.open_start = batch.open_start
        self.open_end = batch.open_end
        self.progress = batch.progress
        self.first_document = 0  # among all the input's; set when blocks are back in order
        self._extents = batch.extents
        self._inputs = inputs
        self._is_table = batch.row_ends is not None

        data = batch.data()
        field = None if self._is_table or not batch.extents else batch.extents[0].source.field
        delimiter = b"\n" if field else None if self._is_table else inputs.delimiter
        end = 0
        fields, self.documents, self._origins, bad = _native.find_documents(
            data,
            batch.row_ends or [end := end + extent.length for extent in batch.extents],
            delimiter=delimiter,
            lines=inputs.lines or field is not None,
            field=field,
            crlf_to_lf=inputs.newlines == "lf",
            raw=inputs.raw,
            open_start=batch.open_start,
            open_end=batch.open_end,
        )
        self.data = data if fields is None else fields
        if batch.null_rows:
            self._drop_rows(set(batch.null_rows))
            null = f'the field "{batch.extents[0].source.field}" is null'
            bad += [([row, 0, 0], null) for row in batch.null_rows]
            bad.sort(key=lambda fault: fault[0])
        self._bad = bad
        self._fault = batch.fault

    def __len__(self) -> int:
        return len(self.documents) // 8

    def text(self, index: int) -> bytes:
        """One document, or as much of it as this block holds."""
        start, end = memoryview(self.documents).cast("I")[2 * index : 2 * index + 2]
        return self.data[start:end]

    def texts(self) -> list[bytes]:
        spans, data = memoryview(self.documents).cast("I"), self.data
        return [data[start:end] for start, end in zip(spans[::2], spans[1::2], strict=True)]

    def place(self, index: int) -> Location:
        return self._place(*memoryview(self._origins).cast("I")[3 * index : 3 * index + 3])

    def by_source(self) -> Iterator[tuple[Source, int, int]]:
        """Each source, with the (start, stop) of its documents' indexes, which may be empty."""
        from bisect import bisect_right

        owners, start = memoryview(self._origins).cast("I")[::3], 0
        for index, extent in enumerate(self._extents):
            stop = len(self) if self._is_table else bisect_right(owners, index, start)
            yield extent.source, start, stop
            start = stop

    @property
    def fault_count(self) -> int:
        return len(self._bad) + (self._fault is not None)

    def faults(self) -> Iterator[tuple[Source, BadInput]]:
        """What is wrong with each record or file that the block leaves out."""
        for origin, reason in self._bad:
            place = self._place(*origin)
            yield place.source, BadInput(self._explain(place, self._extent(origin[0]), reason))
        if self._fault:
            yield self._fault

    def _explain(self, place: Location, extent: SourceRange, reason: str | None) -> str:
        if reason is not None:
            return f"{place}: {reason}.\nCheck the record and --field, or add --skip-bad."
        if self._is_table:
            return f"{place} is not UTF-8. Add --raw or --skip-bad."
        converted = " (after --newlines)" if self._inputs.newlines == "lf" else ""
        return (
            f"{place} is not UTF-8 at offset {place.offset + extent.mark_length}{converted}.\n"
            "Name its encoding, as in --charset cp1252 or utf-16, or take any bytes with --raw."
        )

    def _extent(self, index: int) -> SourceRange:
        return self._extents[0 if self._is_table else index]

    def _place(self, index: int, record: int, offset: int) -> Location:
        extent = self._extent(index)
        source = extent.source
        if source.extension == PARQUET:
            return Location(source, "row", extent.record + index + 1, 0)
        by_line = source.field or self._inputs.lines
        unit = "line" if by_line else "document" if self._inputs.separator else None
        return Location(source, unit, extent.record + record + 1, extent.offset + offset)

    def _drop_rows(self, rows: set[int]) -> None:
        owners = memoryview(self._origins).cast("I")[::3]
        kept = [index for index, row in enumerate(owners) if row not in rows]
        self.documents = b"".join([self.documents[8 * index : 8 * index + 8] for index in kept])
        self._origins = b"".join([self._origins[12 * index : 12 * index + 12] for index in kept])
