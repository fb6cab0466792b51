"""Opens a source as a binary file, decompressed, wherever it is stored."""

from __future__ import annotations

import io
import os

from tokcli.engine.documents.sources import BadInput, Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_BZIP2 = [b"BZh%d%s" % (level, b"1AY&SY") for level in range(1, 10)]
_SIGNATURES = {
    b"\x1f\x8b\x08": "gz",
    b"\x28\xb5\x2f\xfd": "zst",
    b"\x50\x2a\x4d\x18\x04\x00": "zst",  # the skippable frame that pzstd starts with
    b"\xfd7zXZ\x00": "xz",
    **dict.fromkeys(_BZIP2, "bz2"),
}
_MARKS = tuple(_SIGNATURES)
_SIGNATURE_BYTES = max(map(len, _SIGNATURES))


def peek(source: Source, size: int, *, wait: bool = False) -> bytes:
    """The first `size` decompressed bytes of `source`, which can still be read from its start.

    A pipe is awaited until it has sent something, and then gives only what it has sent,
    unless `wait` is set. A run of Python strings gives nothing.

    Raises:
        BadInput: The source cannot be read.
    """
    if source.data is not None or source.texts is not None:
        return (source.data or b"")[:size]
    start = b""
    with open_decompressed(source, peeking=True) as file:
        while len(start) < size and (chunk := _read(source, file, size - len(start))):
            start += chunk
            if not wait and source.is_pipe and not file.has_more():
                break
    return start


def first_bytes(path: str, size: int) -> bytes | None:
    """The start of a local file in one read, or None if it cannot be read."""
    try:
        descriptor = os.open(path, _OPEN_FLAGS)
        try:
            return os.read(descriptor, size)
        finally:
            os.close(descriptor)
    except OSError:
        return None


def open_source(source: Source, *, seekable: bool = False) -> io.BufferedReader:
    """The whole of `source`, decompressed, even if it is a range. The caller closes the file.

    With `seekable`, a pipe or compressed data is first copied to an unnamed temporary file. A pipe
    can then be opened again. Opening and reading raise `BadInput`.
    """
    file = open_decompressed(source)
    if seekable and not source.seeks_quickly:
        from tokcli.engine.documents.spool import Spool

        with file:
            spool = Spool(file, source.name)
        if source.is_pipe:
            source.store, source.compression = spool, None
        file = spool.open()
    return io.BufferedReader(file)


def open_decompressed(source: Source, *, peeking: bool = False) -> Any:
    """`open_source` without a buffer, so a read may give fewer bytes than were asked for."""
    find_compression(source)
    file = open_stored(source, peeking=peeking)
    if not source.compressed:
        return file
    from tokcli.engine.documents.decompressed import Decompressed

    return Decompressed(source, file)


def open_stored(source: Source, *, peeking: bool = False) -> Any:
    """The bytes as they are stored. `peeking` keeps those of a pipe for the next reader."""
    if source.store:
        return source.store.open()
    if source.data is not None:
        return io.BytesIO(source.data)
    try:
        if source.is_pipe:
            from tokcli.engine.documents.pipes import PipeReader

            return PipeReader(source.path, keep=peeking)
        return io.FileIO(source.path or "")
    except OSError as error:
        raise unreadable(source, error) from error


def find_compression(source: Source) -> None:
    """Sets `source.compression` by its first bytes, if the source asks for that, and only once."""
    if not source.may_be_compressed:
        return
    start = b""
    with open_stored(source, peeking=True) as file:
        # A live pipe is awaited only while it could still be sending a signature.
        while any(mark.startswith(start) and mark != start for mark in _SIGNATURES):
            if not (chunk := _read(source, file, _SIGNATURE_BYTES - len(start))):
                break
            start += chunk
    source.compression = compression_of(start) or source.compression
    source.may_be_compressed = False


def compression_of(start: bytes) -> str | None:
    if not start.startswith(_MARKS):
        return None
    return next(name for mark, name in _SIGNATURES.items() if start.startswith(mark))


def unreadable(source: Source, error: OSError) -> BadInput:
    return BadInput(f"{source.name} cannot be read: {error.strerror}.")


def _read(source: Source, file: Any, size: int) -> bytes:
    try:
        return file.read(size) or b""
    except OSError as error:
        raise unreadable(source, error) from error
