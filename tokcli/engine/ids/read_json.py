"""Reads the `"ids"` of JSON objects and printed dicts. One can be gigabytes, so none is held."""

from __future__ import annotations

import re
from itertools import chain

from tokcli import _native
from tokcli.engine.errors import Option, OptionError, TokcliError
from tokcli.engine.util.buffers import u32_view

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from tokcli.engine.ids.binary import IdBlock

_ID_KEYS = (b"ids", b"input_ids")
_MAX_WAITING_BYTES = 8 << 20  # of IDs, which is more than any prompt has
_MAX_STRING_BYTES = 100  # more than any key that matters, or any fingerprint
# A string, even one that the chunk's end cuts, or a mark that tells where in an object we are.
_MARK = re.compile(
    rb"""(?:"(?:[^"\\]++|\\.)*+|'(?:[^'\\]++|\\.)*+)(?:["']|(?P<cut>\\?\Z))|[{}:\[]""", re.DOTALL
)


class _OtherBlock(tuple[bytes, "Iterable[int]"]):
    """A block of a record that bears another fingerprint than the reader's."""

    fingerprint: str


class JsonIdReader:
    """Scans for strings, braces and colons, to track the key at the top level of each object.

    From the `[` after "ids" to its `]`, the bytes go to the native parser instead. A record may
    name its tokenizer after its IDs, as those of `chat` do, so they wait for its end.
    """

    def __init__(self, fingerprint: str, accepts: Callable[[str], bool] | None = None) -> None:
        self._fingerprint = fingerprint
        self._accepts = accepts
        self._borne: str | None = None  # the fingerprint of this record, once it is settled
        self._waiting: list[IdBlock] = []
        self._waiting_bytes = 0
        self._list: _native.IdParser | None = None  # while inside a list of IDs
        self._depth = self._brackets = self._records = 0
        self._key = self._previous = b""
        self._has_ids = False

    def read(self, start: bytes, chunks: Iterator[bytes]) -> Iterator[IdBlock]:
        rest = b""
        for chunk in chain([start], chunks):
            data, at = rest + chunk, 0
            rest = b""
            while at < len(data):
                if self._list:
                    stop = data.find(b"]", at) + 1 or len(data)
                    block = self._ids(self._list, data[at:stop])
                    self._waiting.append(block)
                    self._waiting_bytes += len(block[0])
                    if self._borne is None and self._waiting_bytes > _MAX_WAITING_BYTES:
                        self._borne = self._fingerprint
                    if self._borne is not None:
                        yield from self._release(self._borne)
                    at = stop
                    continue
                mark = _MARK.search(data, at)
                if not self._depth and data[at : mark.start() if mark else None].strip():
                    raise self._error("is followed by something that is not a JSON object")
                if mark is None or mark["cut"] is not None:
                    rest = _shortened(mark) if mark else b""
                    break
                self._see(mark[0])
                if self._waiting and not self._depth:
                    yield from self._release(self._borne or self._fingerprint)
                at = mark.end()
        if self._depth or rest:
            raise self._error("is never closed, so the input may be cut short")

    def _release(self, fingerprint: str) -> Iterator[IdBlock]:
        blocks, self._waiting, self._waiting_bytes = self._waiting, [], 0
        for block in blocks:
            if fingerprint != self._fingerprint:
                block = _OtherBlock(block)
                block.fingerprint = fingerprint
            yield block

    def _ids(self, parser: _native.IdParser, text: bytes) -> IdBlock:
        self._brackets += text.count(b"[")
        if text.endswith(b"]"):
            self._brackets -= 1
        if not self._brackets:
            self._list = None
        try:
            ids, ends = parser.feed(text)
        except TokcliError as error:
            raise TokcliError(f"record {self._records}:{str(error).partition(':')[2]}") from None
        return ids, u32_view(ends)

    def _see(self, mark: bytes) -> None:
        if mark == b"{":
            if not self._depth:
                self._records, self._has_ids, self._borne = self._records + 1, False, None
            self._depth += 1
        elif not self._depth:
            raise self._error("is followed by something that is not a JSON object")
        elif mark == b"}":
            self._depth -= 1
            if not self._depth and not self._has_ids:
                raise self._error('has no list of "ids"')
        elif self._depth == 1 and mark == b":":
            self._key = self._previous[1:-1]
        elif self._depth == 1 and self._previous == b":":
            self._see_value(mark)
        self._previous = mark

    def _see_value(self, mark: bytes) -> None:
        if self._key in _ID_KEYS and mark == b"[" and not self._has_ids:
            self._list, self._brackets, self._has_ids = _native.IdParser(), 1, True
            self._list.feed(mark)
        elif self._key == b"tokenizer" and mark.startswith(b"tk", 1):
            fingerprint = mark[1:-1].decode(errors="replace")[:64].replace("\n", " ")
            is_known = fingerprint == self._fingerprint or (
                self._borne is None and self._accepts and self._accepts(fingerprint)
            )
            self._borne = fingerprint
            if not is_known:
                raise OptionError(
                    "record {} was made by the tokenizer {}, and this one is {}.\n"
                    "Name the right one with {}.",
                    self._records,
                    fingerprint,
                    self._fingerprint,
                    Option("tokenizer"),
                )

    def _error(self, reason: str) -> TokcliError:
        return TokcliError(f"record {self._records} {reason}.")


def _shortened(string: re.Match[bytes]) -> bytes:
    """A string that the chunk's end cut off, without its middle if it is too long to matter.

    It is searched again with the next chunk, so keeping all of it would take quadratic time.
    """
    text = string[0]
    if len(text) <= _MAX_STRING_BYTES:
        return text
    return text[: 3 if text.startswith(b"tk", 1) else 1] + b"..." + string["cut"]
