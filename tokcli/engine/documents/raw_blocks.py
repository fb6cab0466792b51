"""The serial stage: reads sources, cuts them where it is safe, and gathers about 1 MB at a time."""

from __future__ import annotations

import codecs
import os

from tokcli import _native
from tokcli.engine.documents.byte_reader import BadInput, ByteReader
from tokcli.engine.documents.sources import PARQUET

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from tokcli.engine.documents.options import InputOptions
    from tokcli.engine.documents.sources import Source

    LastCut = Callable[[memoryview], int]

BLOCK_SIZE = 1 << 20
MAX_UNCUT_BYTES = 256 << 20  # of a record, of a document held whole, and of text with no safe cut
CUT_CONTEXT = 256  # bytes; more than the proof of a cut looks at on either side
_MAX_RANGES = 2048
_READ_BYTES = os.O_RDONLY | getattr(os, "O_BINARY", 0)


class SourceRange:
    """A stretch of one source: whole records, or a piece of one document."""

    __slots__ = ("length", "mark_length", "offset", "record", "source")

    def __init__(self, source: Source, length: int, offset: int, record: int, mark: int) -> None:
        self.source = source
        self.length = length
        self.offset = offset  # in the source's text as read
        self.record = record  # how many records of the source lie before it
        self.mark_length = mark  # of the source's byte-order mark, which `offset` leaves out


class RawBlock:
    """Extents whose bytes follow each other, not yet checked or cut into documents."""

    def __init__(self) -> None:
        self.extents: list[SourceRange] = []
        self.buffers: list[bytes] = []  # for each extent, bytes that start with its own
        self.size = 0
        self.progress = 0  # stored bytes that were read for it
        self.open_start = False
        self.open_end = False
        self.row_ends: list[int] | None = None  # in a table's one extent, where each row ends
        self.null_rows: list[int] = []
        self.fault: tuple[Source, BadInput] | None = None  # what ended the reading of a source
        self.early = False  # less than a block of all the input has been read

    def add(self, extent: SourceRange, data: bytes) -> None:
        self.extents.append(extent)
        self.buffers.append(data)
        self.size += extent.length

    def data(self) -> bytes:
        """The extents' bytes. Unused ones may follow, which saves a copy."""
        if len(self.buffers) == 1:
            return self.buffers[0]
        pairs = zip(self.extents, self.buffers, strict=True)
        return b"".join([buffer[: extent.length] for extent, buffer in pairs])


class RawBlockReader:
    """Iterates over the batches of `sources`. Without `last_cut`, documents stay whole."""

    def __init__(
        self,
        sources: Iterable[Source],
        inputs: InputOptions,
        last_cut: LastCut | None,
        size: int,
        edges: tuple[bool, bool] = (False, False),
    ) -> None:
        self._sources = sources
        self._inputs = inputs
        self._last_cut = last_cut
        self._size = size
        self._batch = RawBlock()
        self._batch.open_start, self._open_end = edges
        self._total = 0

    def __iter__(self) -> Iterator[RawBlock]:
        for source in self._sources:
            extents = self._batch.extents
            if extents and extents[-1].source.field != source.field:
                yield self._take()
            try:
                if source.extension == PARQUET:
                    yield from self._rows(source)
                elif not self._add_small_file(source):
                    yield from self._text(source)
            except BadInput as fault:
                if self._batch.open_start and not self._batch.extents:
                    self._batch.add(SourceRange(source, 0, 0, 0, 0), b"")  # ends the open document
                self._batch.fault = source, fault
            batch = self._batch
            if batch.fault or batch.size >= self._size or len(batch.extents) >= _MAX_RANGES:
                yield self._take(self._open_end)
        if self._batch.extents:
            yield self._take(self._open_end)

    def _take(self, open_end: bool = False) -> RawBlock:
        batch, self._batch = self._batch, RawBlock()
        batch.open_end = self._batch.open_start = open_end
        batch.early = self._total < self._size
        return batch

    def _add_small_file(self, source: Source) -> bool:
        """Takes a plain file in one read, at a third of the cost of `_text`."""
        path, size, inputs = source.path, source.size, self._inputs
        if not path or size is None or size >= self._size or source.start or source.compressed:
            return False
        if inputs.charset or inputs.newlines != "keep":
            return False
        try:
            descriptor = os.open(path, _READ_BYTES)
            try:
                data = os.read(descriptor, size or 1)[:size]
            finally:
                os.close(descriptor)
        except OSError:
            return False  # `_text` says what is wrong, as it does for whatever else is unusual
        if len(data) < size or data.startswith(codecs.BOM_UTF8):
            return False
        self._batch.add(SourceRange(source, size, 0, 0, 0), data)
        self._batch.progress += size
        self._total += size
        return True

    def _rows(self, source: Source) -> Iterator[RawBlock]:
        from tokcli.engine.documents.parquet import read_rows

        if self._batch.extents:
            yield self._take()
        for batch in read_rows(source, self._inputs, self._size):
            self._total += batch.size
            batch.early = self._total < self._size
            yield batch

    def _text(self, source: Source) -> Iterator[RawBlock]:
        delimiter = b"\n" if source.field else self._inputs.delimiter
        last_cut = self._cutter(source, delimiter)
        # Records from a pipe are answered as they arrive.
        awaited = delimiter if source.size is None else None
        chunks = ByteReader(source, self._size)
        held: list[bytes] = []
        length = record = reported = searched = 0
        offset, wanted, recent = source.start, self._size, b""

        def add(data: bytes, cut: int) -> None:
            nonlocal reported
            self._batch.add(SourceRange(source, cut, offset, record, chunks.mark_length), data)
            self._batch.progress += chunks.consumed - reported
            reported = chunks.consumed

        for chunk in chunks.text(self._inputs):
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

    def _cutter(self, source: Source, delimiter: bytes | None) -> LastCut | None:
        """A document that may have to be skipped is held whole, or checked beforehand."""
        if source.field or not self._last_cut:
            return None
        if self._inputs.skip_bad:
            if delimiter or source.size is None:
                return None
            if source.size <= self._size and not source.compressed:
                return None
            _check_through(source, self._inputs, self._size)
        return self._last_cut


def _cut_after(searched: int, data: memoryview, last_cut: LastCut) -> int:
    """The last cut in `data`, whose first `searched` bytes are known to hold none."""
    start = max(0, searched - 2 * CUT_CONTEXT)
    cut = last_cut(data[start:])
    return start + cut if not start or cut > CUT_CONTEXT else 0


def _check_through(source: Source, inputs: InputOptions, size: int) -> None:
    decoder = codecs.getincrementaldecoder("latin-1" if inputs.raw else "utf-8")()
    try:
        for chunk in ByteReader(source, size).text(inputs):
            decoder.decode(chunk)
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        raise BadInput(f"{source.name} is not UTF-8.") from error


def _too_long(source: Source, offset: int, *, cuttable: bool) -> BadInput:
    what = "text that this tokenizer cannot cut" if cuttable else "a document that is held whole"
    remedy = "Make the documents shorter, as with --lines or --separator"
    if source.field:
        what, remedy = "a record", "Check that the file has one record on each line"
    limit = MAX_UNCUT_BYTES >> 20
    return BadInput(f"{source.name}, offset {offset}: {what} is limited to {limit} MiB.\n{remedy}.")
