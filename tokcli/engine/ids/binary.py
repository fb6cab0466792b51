"""Reads IDs that are stored as plain integers, and defines the block that every reader gives."""

from __future__ import annotations

from tokcli import _native
from tokcli.engine.errors import Option, OptionError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    # IDs as u32, and how many of them come before each end of a document. Those after the last end
    # belong to a document that continues in the next block.
    IdBlock = tuple[bytes, Iterable[int]]


def read_binary(chunks: Iterable[bytes], width: int) -> Iterator[IdBlock]:
    """Little-endian integers of `width` bytes, as one document."""
    for index, data in enumerate(whole_numbers(chunks, width)):
        if index == 0 and data.startswith(b"\x93NUMPY"):
            raise OptionError("this is a NumPy file. Use {}.", Option("format", "npy"))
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
        raise OptionError(
            "the last ID has {} of its {} bytes. The input is cut short, or has another {}.",
            len(rest),
            width,
            Option("format"),
        )
