"""Typed views of the buffers that the native engine takes and returns."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from typing_extensions import Buffer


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
