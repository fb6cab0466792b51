"""The names that `files_from` lists."""

from __future__ import annotations

import codecs
import os

from tokcli.engine.errors import Option, OptionError
from tokcli.engine.util.waiting import open_stdin

_MAX_NAME_BYTES = 8192  # more than any system allows in a path


class FileList:
    """A file of names, or "-" for stdin. It is read when they are first needed, and only once."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._names: list[str] | None = None

    @property
    def names(self) -> list[str]:
        if self._names is None:
            self._names = self._parse(self._read())
        return self._names

    def _read(self) -> bytes:
        try:
            with open_stdin() if self.path == "-" else open(self.path, "rb") as file:
                start = file.read(_MAX_NAME_BYTES)
                if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                    raise self._error("is UTF-16. Save it as UTF-8")
                has_end = len(start) < _MAX_NAME_BYTES or b"\n" in start or b"\0" in start
                if not has_end or b"\0\0" in start:
                    raise self._error("is no list of names. Put one on each line")
                return start.removeprefix(codecs.BOM_UTF8) + file.read()
        except OSError as error:
            raise self._error(f"cannot be read: {error.strerror}") from error

    def _parse(self, data: bytes) -> list[str]:
        """A name ends at a line end, or at a zero byte if there is any, as from `find -print0`."""
        names = data.split(b"\0") if b"\0" in data else map(_unquoted, data.splitlines())
        found = [os.fsdecode(name) for name in names if name.strip()]
        if not found:
            raise self._error("lists no file. Check what wrote it")
        return [os.path.join(os.curdir, name) if name == "-" else name for name in found]

    def _error(self, problem: str) -> OptionError:
        return OptionError("{} {}.", Option("files_from", self.path), problem)


def _unquoted(line: bytes) -> bytes:
    """Git puts an unusual name in quotes, with C's escapes: "caf\\303\\251.txt"."""
    if not (line.startswith(b'"') and line.endswith(b'"')) or os.path.lexists(line):
        return line
    escapes = line[1:-1].replace(b"\\\\", b"").split(b"\\")[1:]
    if not all(escape and escape[0] in b'0123abfnrtv"' for escape in escapes):
        return line
    return line[1:-1].decode("unicode_escape").encode("latin-1")
