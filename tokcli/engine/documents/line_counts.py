"""Numbers the lines of a file that is read in ranges, in at most one more pass over it."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from functools import lru_cache

from tokcli import _native
from tokcli.engine.documents.byte_reader import ByteReader
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.raw_blocks import BLOCK_SIZE
from tokcli.engine.documents.sources import Source


class LineCounts:
    """The number of lines in each range of one file that this process has read.

    A range's lines count from its own start, so naming one takes the number of lines before the
    range. Only the gaps that no range covered are read for that, and only once.
    """

    def __init__(self, newlines: str, key: bytes | None = None) -> None:
        self._inputs = InputOptions(newlines=newlines)
        self._key = key or os.urandom(16)
        self._ranges: dict[int, tuple[int, int]] = {}  # by start, the stop and the number of lines
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[object, ...]:
        return _of_process, (self._inputs.newlines, self._key)

    def counting(self, source: Source, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """Passes on the chunks of a range, and notes how many lines they held."""
        lines = 0
        for chunk in chunks:
            lines += _native.complete_records(chunk, b"\n")[0]
            yield chunk
        if source.size:
            with self._lock:
                self._ranges.setdefault(source.start, (source.start + source.size, lines))

    def before(self, source: Source) -> int:
        """The number of lines before a range."""
        offset = lines = 0
        with self._lock:
            for start, (stop, count) in sorted(self._ranges.items()):
                if offset <= start and stop <= source.start:
                    lines += self._count(source.between(offset, start)) + count
                    offset = stop
                    del self._ranges[start]
            lines += self._count(source.between(offset, source.start))
            self._ranges[0] = source.start, lines
        return lines

    def _count(self, gap: Source) -> int:
        gap.line_counts = None
        chunks = ByteReader(gap, BLOCK_SIZE).text(self._inputs) if gap.size else ()
        return sum(_native.complete_records(chunk, b"\n")[0] for chunk in chunks)


@lru_cache(maxsize=64)
def _of_process(newlines: str, key: bytes) -> LineCounts:
    """Each Ray task unpickles its own unit, and the tasks of one worker share a file's counts."""
    return LineCounts(newlines, key)
