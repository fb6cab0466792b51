"""Reads a source in chunks: decompressed, in UTF-8, and without a byte-order mark."""

from __future__ import annotations

import codecs

from tokcli.engine.documents.sources import BadInput, shrank
from tokcli.engine.documents.streams import open_decompressed, unreadable
from tokcli.engine.errors import Message, Option

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from tokcli.engine.documents.options import InputOptions
    from tokcli.engine.documents.sources import Source


class ByteReader:
    """The bytes of one source. A pipe's chunks come as soon as they are there."""

    def __init__(self, source: Source, size: int) -> None:
        self._source = source
        self._size = size
        self.consumed = self._reported = 0  # bytes of the source as it is stored
        self.mark_length = 0  # of the byte-order mark that was dropped

    def progress(self) -> int:
        """The stored bytes that were read since the last call."""
        added, self._reported = self.consumed - self._reported, self.consumed
        return added

    def text(self, inputs: InputOptions) -> Iterator[bytes]:
        """The source as `inputs` says to read it. Checking UTF-8 is left to the workers."""
        chunks = self.exact()
        if inputs.charset and self._source.data is None:
            chunks = self._transcoded(chunks, inputs.charset, inputs.or_raw(", or"))
        if self._source.may_have_mark and (self._source.field or not inputs.raw):
            chunks = self._without_mark(chunks)
        if inputs.newlines == "lf":
            chunks = _with_line_feeds(chunks)
        counts = self._source.line_counts
        return counts.counting(self._source, chunks) if counts else chunks

    def exact(self) -> Iterator[bytes]:
        source = self._source
        if source.data is not None:
            self.consumed = len(source.data)
            for start in range(0, len(source.data), self._size):
                yield source.data[start : start + self._size]
            return
        try:
            with open_decompressed(source) as file:
                if source.compressed or source.size is None:
                    yield from self._streamed(file)
                else:
                    yield from self._stored(file, source.size)
        except OSError as error:
            raise unreadable(source, error) from error

    def _stored(self, file: Any, size: int) -> Iterator[bytes]:
        # Stopping at the listed size keeps a job from reading its own output for ever.
        if self._source.start:
            file.seek(self._source.start)
        while self.consumed < size:
            chunk = file.read(min(self._size, size - self.consumed))
            if not chunk:
                raise shrank(self._source.name)
            self.consumed += len(chunk)
            yield chunk

    def _streamed(self, file: Any) -> Iterator[bytes]:
        stored = file.stored if self._source.compressed else file
        while chunk := file.read(self._size):
            self.consumed = stored.tell()
            yield chunk

    def _transcoded(self, chunks: Iterator[bytes], charset: str, or_raw: str) -> Iterator[bytes]:
        decoder = codecs.getincrementaldecoder(charset)()
        offset = self._source.start
        try:
            for chunk in chunks:
                offset += len(chunk)
                yield decoder.decode(chunk).encode()
            yield decoder.decode(b"", final=True).encode()
        except UnicodeError as error:
            where = str(error)
            if isinstance(error, UnicodeDecodeError):
                where = f"offset {offset - len(error.object) + error.start}"
            advice = Message("Try another {}{}.", Option("charset"), or_raw)
            problem = f"{self._source.name} is not {charset} ({where})."
            raise BadInput(Message("{} {}", problem, advice)) from error

    def _without_mark(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        start = b""
        for chunk in chunks:
            start += chunk
            if not codecs.BOM_UTF8.startswith(start):
                break
        if start.startswith(codecs.BOM_UTF8):
            self.mark_length = len(codecs.BOM_UTF8)
        yield start[self.mark_length :]
        yield from chunks


def _with_line_feeds(chunks: Iterator[bytes]) -> Iterator[bytes]:
    after_return = False
    for chunk in filter(None, chunks):
        rest = chunk.removeprefix(b"\n") if after_return else chunk
        after_return = chunk.endswith(b"\r")
        yield rest.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in rest else rest
