"""The serial stage: reads sources, cuts them where it is safe, and gathers about 1 MB at a time."""

from __future__ import annotations

import codecs

from tokcli import _native
from tokcli.engine.documents.binaries import not_text
from tokcli.engine.documents.byte_reader import ByteReader
from tokcli.engine.documents.detect import refused_kind, settle
from tokcli.engine.documents.raw_blocks import CUT_CONTEXT, MAX_UNCUT_BYTES, RawBlock, SourceRange
from tokcli.engine.documents.sources import BadInput, Source
from tokcli.engine.documents.streams import first_bytes
from tokcli.engine.errors import Message, Option

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from tokcli.engine.documents.options import InputOptions
    from tokcli.engine.documents.raw_blocks import LastCut

_MAX_RANGES = 2048
_DELIMITED = ("text", "jsonl")  # the formats that are cut without being parsed


class RawBlockReader:
    """Iterates over the raw blocks of `sources`. Without `last_cut`, documents stay whole."""

    def __init__(
        self,
        sources: Iterable[Source],
        inputs: InputOptions,
        last_cut: LastCut | None,
        size: int,
        open_start: bool,
        open_end: bool,
    ) -> None:
        self._sources = sources
        self._inputs = inputs
        self._last_cut = last_cut
        self._size = size
        self._block = RawBlock()
        self._block.open_start, self._open_end = open_start, open_end
        self._total = 0

    def __iter__(self) -> Iterator[RawBlock]:
        for source in self._sources:
            data = self._small_file(source)
            notice = settle(source, data)
            ranges = self._block.ranges
            if ranges and ranges[-1].source.field != source.field:
                yield self._take()
            if notice:
                self._block.notices.append(notice)
            try:
                if source.error:
                    raise source.error
                if source.texts is not None:
                    yield from self._texts(source, source.texts)
                elif source.format not in _DELIMITED:
                    yield from self._rows(source)
                elif data is None:
                    yield from self._text(source, source)
                else:
                    self._add_whole(source, data)
            except BadInput as error:
                self._fail(source, error)
            block = self._block
            if block.error or block.size >= self._size or len(block.ranges) >= _MAX_RANGES:
                yield self._take(self._open_end)
        if self._block.ranges:
            yield self._take(self._open_end)

    def _fail(self, source: Source, error: BadInput) -> None:
        if self._block.open_start and not self._block.ranges:
            self._block.add(SourceRange(source, 0, 0, 0, 0), b"")  # ends the open document
        self._block.error = source, error

    def _take(self, open_end: bool = False) -> RawBlock:
        block, self._block = self._block, RawBlock()
        block.open_end = self._block.open_start = open_end
        block.is_early = self._total < self._size
        return block

    def _small_file(self, source: Source) -> bytes | None:
        """A plain file in one read, at a third of the cost of `_text`."""
        path, size, inputs = source.path, source.size, self._inputs
        if not path or size is None or size >= self._size or source.start or source.compressed:
            return None
        if source.store or inputs.charset or inputs.newlines != "keep":
            return None
        data = first_bytes(path, size or 1)
        if data is None or len(data) < size or data.startswith(codecs.BOM_UTF8):
            return None  # `_text` says what is wrong, as it does for whatever else is unusual
        return data[:size]

    def _add_whole(self, source: Source, data: bytes, record: int = 0) -> None:
        self._block.add(SourceRange(source, len(data), 0, record, 0), data)
        self._block.progress += len(data)
        self._total += len(data)

    def _rows(self, source: Source) -> Iterator[RawBlock]:
        if source.format == "binary":
            or_raw = self._inputs.or_raw(", or take its bytes with")
            raise not_text(source, refused_kind(source), or_raw)
        read_rows = _row_reader(source.format)
        if self._block.ranges:
            yield self._take()
        for block in read_rows(source, self._inputs, self._size):
            self._total += block.size
            block.is_early = self._total < self._size
            yield block

    def _texts(self, source: Source, texts: Iterator[bytes]) -> Iterator[RawBlock]:
        """Blocks start with one text and double, so an iterator is never read far ahead."""
        if self._inputs.input_format not in ("auto", *_DELIMITED):
            raise BadInput(
                Message(
                    "{} is for files and single texts, not for a run of strings. Join them.",
                    Option("input_format", self._inputs.input_format),
                )
            )
        delimiter = b"\n" if source.field else self._inputs.delimiter
        record, max_ranges = 0, 1
        for data in texts:
            if self._inputs.newlines == "lf":
                data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            if len(data) < self._size:
                self._add_whole(source, data, record)
            else:
                stored = Source(source.name, field=source.field, data=data, exact=True)
                try:
                    yield from self._text(source, stored, record)
                except BadInput as error:  # it ends this text, and not the ones after it
                    self._fail(source, error)
            if delimiter:
                records, end = _native.complete_records(data, delimiter)
                record += records + 1 if end < len(data) else records
            else:
                record += 1
            block = self._block
            if block.error or block.size >= self._size or len(block.ranges) >= max_ranges:
                yield self._take()
                max_ranges = min(2 * max_ranges, _MAX_RANGES)

    def _text(self, source: Source, stored: Source, record: int = 0) -> Iterator[RawBlock]:
        """Reads `stored`, which is `source` itself, or one of its texts after `record` records.

        Chunks are held until they fill a block. That block ends after the last whole record or, if
        there is none, at the last safe cut. What follows is held for the next block.
        """
        delimiter = b"\n" if source.field else self._inputs.delimiter
        last_cut = self._cut_finder(stored, delimiter)
        # Records from a pipe are answered as they arrive.
        awaited = delimiter if stored.size is None else None
        reader = ByteReader(stored, self._size)
        held: list[bytes] = []
        length = searched = 0
        offset, wanted, recent = source.start, self._size, b""

        def add(data: bytes, cut: int) -> None:
            self._block.add(SourceRange(source, cut, offset, record, reader.mark_length), data)
            self._block.progress += reader.progress()

        for chunk in reader.text(self._inputs):
            held.append(chunk)
            length += len(chunk)
            self._total += len(chunk)
            if awaited:
                recent = recent[-len(awaited) :] + chunk if len(awaited) > 1 else chunk
            if length < wanted and not (awaited and awaited in recent):
                continue
            data = b"".join(held)
            records, cut = _native.complete_records(data, delimiter) if delimiter else (0, 0)
            if not cut and last_cut and length >= wanted:
                # The last bytes may turn out to start a delimiter, or to be the CR of a CRLF.
                stop = max(0, length - len(delimiter or b""))
                cut, searched = _cut_after(searched, memoryview(data)[:stop], last_cut), stop
            if cut:
                add(data, cut)
                yield self._take(open_end=not records)
                offset, record, length = offset + cut, record + records, length - cut
                searched = 0
            elif length >= MAX_UNCUT_BYTES:
                raise _too_long(source, offset, cuttable=last_cut is not None)
            held = [data[cut:]]
            # Doubling keeps the time linear while no cut is found.
            wanted = min(max(self._size, 2 * length), MAX_UNCUT_BYTES)
        add(b"".join(held), length)

    def _cut_finder(self, source: Source, delimiter: bytes | None) -> LastCut | None:
        """`last_cut`, or None if the documents of `source` must stay whole.

        A document cannot be skipped once part of it is out. So with `skip_bad` it is held whole,
        unless it is a long file, which can be checked first and then read again.
        """
        if source.field or not self._last_cut:
            return None
        if self._inputs.skip_bad:
            if delimiter or source.size is None:
                return None
            if source.size <= self._size and not source.compressed:
                return None
            _check_utf8(source, self._inputs, self._size)
        return self._last_cut


def _row_reader(format: str) -> Callable[[Source, InputOptions, int], Iterator[RawBlock]]:
    """Each reader is imported only when it is needed, since each imports a parser."""
    if format == "parquet":
        from tokcli.engine.documents.records.parquet import read_rows
    elif format == "arrow":
        from tokcli.engine.documents.records.arrow import read_rows
    elif format == "json":
        from tokcli.engine.documents.records.json_array import read_rows
    else:
        from tokcli.engine.documents.records.csv_table import read_rows
    return read_rows


def _cut_after(searched: int, data: memoryview, last_cut: LastCut) -> int:
    """The last cut in `data`, whose first `searched` bytes are known to hold none."""
    start = max(0, searched - 2 * CUT_CONTEXT)
    cut = last_cut(data[start:])
    return start + cut if not start or cut > CUT_CONTEXT else 0


def _check_utf8(source: Source, inputs: InputOptions, size: int) -> None:
    """Reads the whole source once, and raises whatever error reading it would."""
    decoder = codecs.getincrementaldecoder("latin-1" if inputs.raw else "utf-8")()
    try:
        for chunk in ByteReader(source, size).text(inputs):
            decoder.decode(chunk)
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        raise BadInput(f"{source.name} is not UTF-8.") from error


def _too_long(source: Source, offset: int, *, cuttable: bool) -> BadInput:
    what = "text that this tokenizer cannot cut" if cuttable else "a document that is held whole"
    remedy: str = Message(
        "Make the documents shorter, as with {} or {}", Option("lines", True), Option("separator")
    )
    if source.field:
        what, remedy = "a record", "Check that the file has one record on each line"
    problem = f"{source.name}, offset {offset}: {what} is limited to {MAX_UNCUT_BYTES >> 20} MiB."
    return BadInput(Message("{}\n{}.", problem, remedy))
