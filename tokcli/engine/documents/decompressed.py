"""Decompresses a file while it is read."""

from __future__ import annotations

from typing import Any

from xopen import xopen

from tokcli.engine.documents.sources import Source, damaged
from tokcli.engine.documents.stores import Stream
from tokcli.engine.errors import TokcliError


class Decompressed(Stream):
    """The content of a compressed file, which is `stored`."""

    def __init__(self, source: Source, stored: Any) -> None:
        super().__init__()
        self.stored = stored
        self._source = source
        self._file: Any = None

    def _read(self, size: int) -> bytes:
        try:
            if self._file is None:
                if self._source.size == 0:  # gzip alone would take that for an empty text
                    raise EOFError("the file is empty")
                self._file = xopen(self.stored, "rb", threads=0, format=self._source.compression)
            return self._file.read(size) or b""
        except (MemoryError, TokcliError):
            raise
        except Exception as error:  # each decompressor has error types of its own
            raise damaged(self._source.name, error) from error

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
        self.stored.close()
        super().close()
