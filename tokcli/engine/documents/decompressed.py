"""Decompresses a file while it is read."""

from __future__ import annotations

import io
import zlib
from collections.abc import Iterator
from typing import Any

from xopen import isal_zlib, xopen

from tokcli.engine.documents.sources import Source, damaged
from tokcli.engine.documents.stores import Stream
from tokcli.engine.errors import TokcliError

_READ_BYTES = 1 << 16
_MAX_INFLATED_BYTES = 1 << 18
_GZIP_WBITS = 31


class Decompressed(Stream):
    """The content of a compressed file, which is `stored`."""

    def __init__(self, source: Source, stored: Any) -> None:
        super().__init__()
        self.stored = stored
        self._source = source
        self._file: Any = None

    def has_more(self) -> bool:
        """Whether the pipe that is `stored` has sent more."""
        return bool(self.stored.has_more())

    def _read(self, size: int) -> bytes:
        try:
            if self._file is None:
                self._file = self._open()
            return self._arrived(size) if self._source.is_pipe else self._file.read(size) or b""
        except (MemoryError, TokcliError):
            raise
        except Exception as error:  # each decompressor has error types of its own
            raise damaged(self._source.name, error) from error

    def _open(self) -> Any:
        source = self._source
        if source.size == 0:  # gzip alone would take that for an empty text
            raise EOFError("the file is empty")
        # xopen's readers of gzip and zstd wait until their buffer is full, which stalls a pipe.
        if source.is_pipe and source.compression == "gz":
            return io.BufferedReader(_GzipPipe(self.stored), _MAX_INFLATED_BYTES)
        file: Any = xopen(self.stored, "rb", threads=0, format=source.compression)
        return file.detach() if source.is_pipe and source.compression == "zst" else file

    def _arrived(self, size: int) -> bytes:
        """Up to `size` bytes, without waiting for more than the pipe has begun to send."""
        data = bytearray()
        while len(data) < size and (not data or self.has_more()):
            if not (chunk := self._file.read1(size - len(data))):
                break
            data += chunk
        return bytes(data)

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
        self.stored.close()
        super().close()


class _GzipPipe(Stream):
    """Gives what has arrived, as Python's `gzip` does, but through ISA-L, which is faster."""

    def __init__(self, stored: Any) -> None:
        super().__init__()
        self._pieces = filter(None, _inflated(iter(lambda: stored.read(_READ_BYTES), b"")))
        self._held = b""

    def _read(self, size: int) -> bytes:
        piece = self._held or next(self._pieces, b"")
        self._held = piece[size:]
        return piece[:size]


def _inflated(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """The content of each gzip member in turn. Zeros may follow a member."""
    for data in chunks:
        while data := data.lstrip(b"\0"):
            member = (isal_zlib or zlib).decompressobj(_GZIP_WBITS)  # not every processor has ISA-L
            while not member.eof:
                yield (piece := member.decompress(data, _MAX_INFLATED_BYTES))
                data = member.unconsumed_tail
                if not (piece or data or member.eof or (data := next(chunks, b""))):
                    raise EOFError("it ends before its last block")
            data = member.unused_data
