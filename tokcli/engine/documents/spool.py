"""An unnamed temporary copy of a stream, for the formats that must be read out of order."""

from __future__ import annotations

import tempfile
import threading
import weakref
from typing import Any

from tokcli.engine.documents.sources import BadInput
from tokcli.engine.documents.stores import Store, Stream
from tokcli.engine.util.temporary import needing_room

MAX_SPOOL_BYTES = 64 << 30


class Spool(Store):
    """The rest of `file`. The system deletes the copy when it is dropped, or the process ends."""

    def __init__(self, file: Any, name: str) -> None:
        self._lock = threading.Lock()
        self.size = 0
        with needing_room(f"{name} needs a temporary copy, which failed"):
            self._copy = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._copy.close)
            while chunk := file.read(1 << 20):
                self.size += self._copy.write(chunk)
                if self.size > MAX_SPOOL_BYTES:
                    raise BadInput(
                        f"{name} needs a temporary copy, which is limited to "
                        f"{MAX_SPOOL_BYTES >> 30} GiB. Save it as a file that is not compressed."
                    )
            self._copy.flush()

    def open(self) -> Stream:
        return _SpoolReader(self)

    def read_at(self, offset: int, size: int) -> bytes:
        with self._lock:
            self._copy.seek(offset)
            return self._copy.read(size)


class _SpoolReader(Stream):
    def __init__(self, spool: Spool) -> None:
        super().__init__(spool.size)
        self._spool = spool

    def _read(self, size: int) -> bytes:
        return self._spool.read_at(self._position, size)
