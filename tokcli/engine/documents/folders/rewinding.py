"""Lets a compressed archive be read at any offset, in a bounded number of passes."""

from __future__ import annotations

from collections import deque
from typing import Any

from tokcli.engine.documents.sources import Source
from tokcli.engine.documents.spool import Spool
from tokcli.engine.documents.stores import Stream
from tokcli.engine.documents.streams import open_decompressed

_CHUNK = 1 << 20
_KEPT_CHUNKS = 4  # so that looking at a member's start, and then reading it, is no step back
_MAX_REWINDS = 3


class RewindingReader(Stream):
    """The content of a source that can be opened again, but read only forwards.

    A step back starts another pass. After `rewinds` of those, the content is copied to a spool.
    """

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.rewinds = _MAX_REWINDS
        self._source = source
        self._file: Any = open_decompressed(source)
        self._recent: deque[tuple[int, bytes]] = deque(maxlen=_KEPT_CHUNKS)  # with their offsets
        self._end = 0
        self._spool: Spool | None = None

    def seekable(self) -> bool:
        return True

    def _read(self, size: int) -> bytes:
        if self._recent and self._position < self._recent[0][0]:
            self._rewind()
        if self._spool:
            return self._spool.read_at(self._position, size)
        while self._position >= self._end:
            if not (chunk := self._file.read(_CHUNK)):
                return b""
            self._recent.append((self._end, chunk))
            self._end += len(chunk)
        start, chunk = next(kept for kept in reversed(self._recent) if kept[0] <= self._position)
        return chunk[self._position - start : self._position - start + size]

    def _rewind(self) -> None:
        self._file.close()
        self._file, self._end = open_decompressed(self._source), 0
        self._recent.clear()
        if self.rewinds:
            self.rewinds -= 1
        else:
            with self._file:
                self._spool = Spool(self._file, self._source.name)

    def close(self) -> None:
        if hasattr(self, "_file"):  # unset if opening failed
            self._file.close()
        self._spool = None
        super().close()
