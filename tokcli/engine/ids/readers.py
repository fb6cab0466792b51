"""Reads the IDs that `encode` writes, and those that people paste."""

from __future__ import annotations

from tokcli import _native
from tokcli.engine.errors import TokcliError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    # u32 IDs, and how many of them come before each end of a document. The rest go on.
    IdBlock = tuple[bytes, Iterable[int]]

FORMATS = ("ids", "json", "u16", "u32", "npy")


def read_ids(chunks: Iterator[bytes], format: str, fingerprint: str) -> Iterator[IdBlock]:
    """Errors do not name the source, which the caller knows. Text may be IDs or JSON."""
    if format == "npy":
        from tokcli.engine.ids.read_npy import read_npy

        return read_npy(chunks)
    if format in ("u16", "u32"):
        return read_binary(chunks, 2 if format == "u16" else 4)
    return _read_text(chunks, fingerprint)


def read_binary(chunks: Iterable[bytes], width: int) -> Iterator[IdBlock]:
    for index, data in enumerate(whole_numbers(chunks, width)):
        if index == 0 and data.startswith(b"\x93NUMPY"):
            raise TokcliError("this is a NumPy file. Use --format npy.")
        yield _native.widen_ids(data) if width == 2 else data, ()
    yield b"", (0,)


def whole_numbers(chunks: Iterable[bytes], width: int) -> Iterator[bytes]:
    """The same bytes, cut only between numbers."""
    rest = b""
    for chunk in chunks:
        data = rest + chunk
        cut = len(data) - len(data) % width
        rest = data[cut:]
        yield data[:cut]
    if rest:
        raise TokcliError(
            f"the last ID has {len(rest)} of its {width} bytes. "
            "The input is cut short, or has another --format."
        )


def _read_text(chunks: Iterator[bytes], fingerprint: str) -> Iterator[IdBlock]:
    parser = _native.IdParser()
    started = False
    for chunk in chunks:
        if not started and (start := chunk.lstrip()):
            started = True
            if start.startswith(b"{"):
                from tokcli.engine.ids.read_json import JsonIdReader

                yield from JsonIdReader(fingerprint).read(start, chunks)
                return
        yield _id_block(parser.feed(chunk))
    yield _id_block(parser.finish())


def _id_block(parsed: tuple[bytes, bytes]) -> IdBlock:
    return parsed[0], memoryview(parsed[1]).cast("I")
