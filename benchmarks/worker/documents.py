"""A file cut into fragments, for libraries that cannot take it whole and for short calls."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")

DOCUMENT_BYTES = 65_536
BATCH_SIZE = 1000  # as in `datasets.map`
# After a lone newline between two letters, or a stop and a letter, a cut changes few IDs if any.
_QUIET_CUT = re.compile(rb"[a-z.,;]\n(?=[A-Za-z])")


def documents(path: str) -> Iterator[str]:
    with open(path, "rb") as file:
        text = file.read()
    start = 0
    while start < len(text):
        end = start + DOCUMENT_BYTES
        quiet = _QUIET_CUT.search(text, end, end + DOCUMENT_BYTES // 4)
        end = quiet.end() if quiet else _character_start(text, end)
        yield text[start:end].decode()
        start = end


def batches(path: str, size: int = 256) -> Iterator[list[str]]:
    """Enough documents at a time to keep a pool busy, without holding all of them twice."""
    return batched(documents(path), size)


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def short_strings(path: str, total: int, size: int) -> list[str]:
    """The first `total` bytes as strings of `size`, less the characters that the cuts divide."""
    with open(path, "rb") as file:
        text = file.read(total)
    starts = range(0, len(text), size)
    return [text[start : start + size].decode(errors="ignore") for start in starts]


def _character_start(text: bytes, offset: int) -> int:
    while offset < len(text) and text[offset] & 0xC0 == 0x80:
        offset += 1
    return offset
