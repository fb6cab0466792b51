"""Reads the key-value header of a GGUF file, and never its tensors."""

from __future__ import annotations

import mmap
import struct
from typing import Any

from tokcli.engine.formats.limits import ID_LIMIT, Malformed
from tokcli.engine.source import SIZE_LIMIT

_STRING, _ARRAY = 8, 9
_NUMBERS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?"}
_NUMBERS |= {10: "Q", 11: "q", 12: "d"}
_LENGTH = struct.Struct("<Q")
_LONGEST_ARRAY = 4 * ID_LIMIT  # there can be more merges than tokens


def read_metadata(path: str) -> dict[str, Any]:
    with open(path, "rb") as file:
        length = min(file.seek(0, 2), SIZE_LIMIT)
        with mmap.mmap(file.fileno(), length, access=mmap.ACCESS_READ) as data:
            try:
                return _Header(data).entries()
            except (struct.error, OverflowError, KeyError, UnicodeDecodeError, RecursionError):
                raise Malformed(
                    f"its GGUF metadata is cut, damaged or over {SIZE_LIMIT >> 20} MiB. "
                    "Fetch the file again."
                ) from None


class _Header:
    def __init__(self, data: mmap.mmap) -> None:
        self._data = data
        self._at = 0

    def entries(self) -> dict[str, Any]:
        _magic, version, _tensors, count = self._numbers("4sIQQ")
        if version not in (2, 3):
            raise Malformed(f"it is GGUF version {version}. tokcli reads 2 and 3, little-endian.")
        if count > ID_LIMIT:
            raise OverflowError
        return {self._strings(1)[0]: self._value(*self._numbers("I")) for _ in range(count)}

    def _numbers(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(f"<{layout}", self._data, self._at)
        self._at += struct.calcsize(f"<{layout}")
        return values

    def _strings(self, count: int) -> list[str]:
        data, at, length_at = self._data, self._at, _LENGTH.unpack_from
        strings = []
        for _ in range(count):
            start = at + 8
            at = start + length_at(data, at)[0]
            strings.append(data[start:at].decode())
        if at > len(data):
            raise OverflowError
        self._at = at
        return strings

    def _value(self, kind: int) -> Any:
        if kind == _STRING:
            return self._strings(1)[0]
        if kind != _ARRAY:
            return self._numbers(_NUMBERS[kind])[0]
        kind, count = self._numbers("IQ")
        if count > _LONGEST_ARRAY:
            raise OverflowError
        if kind == _STRING:
            return self._strings(count)
        if kind == _ARRAY:
            return [self._value(kind) for _ in range(count)]
        if _NUMBERS[kind] in "Bb":
            return self._numbers(f"{count}s")[0]
        return list(self._numbers(f"{count}{_NUMBERS[kind]}"))
