"""The buffers that the native engine takes and returns: typed views of them, and their reuse."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from typing_extensions import Buffer

_buffers_are_reused = False


def reuse_buffers() -> None:
    """Makes glibc's allocator keep freed blocks, instead of returning them to the system.

    Otherwise each new block is mapped and page-faulted afresh. glibc raises its thresholds to the
    size of the largest mapping that was freed, so this allocates and frees one of 8 MB. It is done
    once: a second one would come from the heap, and take a millisecond to clear.
    """
    global _buffers_are_reused
    if not _buffers_are_reused:
        _buffers_are_reused = True
        bytes(8 << 20)


def u32_view(buffer: Buffer) -> memoryview:
    """A buffer as unsigned 32-bit integers, with no copy."""
    view = memoryview(buffer)
    # Python refuses to cast an empty array, though not empty bytes.
    return view.cast("B").cast("I") if view.nbytes else memoryview(b"").cast("I")


def u32_bytes(numbers: Iterable[int]) -> bytes:
    """A few integers as a buffer. For many, `array` is faster, but importing it slows a start."""
    return b"".join([number.to_bytes(4, sys.byteorder) for number in numbers])


def as_bytes(text: str) -> bytes:
    """Undoes `decode(errors="surrogateescape")`, so bytes that were not UTF-8 come back."""
    return text.encode(errors="surrogateescape")
