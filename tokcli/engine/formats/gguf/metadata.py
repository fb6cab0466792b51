"""Reads the key-value header of a GGUF file, and never its tensors."""

from __future__ import annotations

import io
import struct
from typing import Any, BinaryIO

from tokcli.engine.formats.limits import MAX_LINES, MAX_TOKENS, Malformed
from tokcli.engine.util.filenames import MAX_TOKENIZER_BYTES

_STRING, _ARRAY = 8, 9
_NUMBERS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?"}
_NUMBERS |= {10: "Q", 11: "q", 12: "d"}
_MAX_ENTRIES = 100_000  # keys, and arrays inside arrays
_MAX_ITEMS = 3 * MAX_TOKENS + MAX_LINES  # each token's text, type and score, and the merges


def read_metadata(source: str | bytes) -> dict[str, Any]:
    """`source` is a file's path, or all its content."""
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb") as file:
            return _Header(file).entries()
    except OSError as error:
        raise Malformed(f"it cannot be read: {error.strerror}.") from None
    except (EOFError, KeyError, UnicodeDecodeError, RecursionError):
        raise Malformed(
            f"its GGUF metadata is cut, damaged or over {MAX_TOKENIZER_BYTES >> 20} MiB. "
            "Fetch the file again."
        ) from None


class _Header:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._bytes_left = min(file.seek(0, 2), MAX_TOKENIZER_BYTES)
        self._entries_left, self._items_left = _MAX_ENTRIES, _MAX_ITEMS
        file.seek(0)

    def entries(self) -> dict[str, Any]:
        _magic, version, _tensors, count = self._numbers("4sIQQ")
        if version not in (2, 3):
            raise Malformed(f"it is GGUF version {version}. tokcli reads 2 and 3, little-endian.")
        return {self._string(): self._value(*self._numbers("I")) for _ in range(count)}

    def _take(self, size: int) -> bytes:
        self._bytes_left -= size
        if self._bytes_left < 0 or len(data := self._file.read(size)) < size:
            raise EOFError
        return data

    def _numbers(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(f"<{layout}", self._take(struct.calcsize(f"<{layout}")))

    def _string(self) -> str:
        return self._take(int.from_bytes(self._take(8), "little")).decode()

    def _value(self, kind: int) -> Any:
        self._entries_left -= 1
        if self._entries_left < 0:
            raise Malformed(f"its GGUF metadata is damaged, or has over {_MAX_ENTRIES:,} entries.")
        if kind == _STRING:
            return self._string()
        if kind != _ARRAY:
            return self._numbers(_NUMBERS[kind])[0]
        kind, count = self._numbers("IQ")
        self._items_left -= count
        if self._items_left < 0:
            raise Malformed(f"its GGUF metadata is damaged, or lists over {_MAX_ITEMS:,} items.")
        if kind == _STRING:
            return [self._string() for _ in range(count)]
        if kind == _ARRAY:
            return [self._value(kind) for _ in range(count)]
        if _NUMBERS[kind] in "Bb":
            return self._take(count)
        return list(self._numbers(f"{count}{_NUMBERS[kind]}"))
