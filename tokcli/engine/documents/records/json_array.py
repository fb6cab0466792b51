"""Reads a JSON array as a stream, and passes its items on as the lines of JSON Lines.

Python's `json` finds where each item ends. The workers then extract the field, so both formats take
the same records and give the same errors. ijson would turn a lone surrogate into "?", and refuse
the `NaN` that Python writes.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator

from tokcli.engine.documents.byte_reader import ByteReader
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.raw_blocks import MAX_UNCUT_BYTES, RECORD_LIMIT, RawBlock, SourceRange
from tokcli.engine.documents.sources import BadInput, Source

_NOT_SPACE = re.compile(r"[^ \t\r\n]")
_DECODER = json.JSONDecoder(parse_int=str)  # Python limits the digits of an int
_MAX_LITERAL_CHARS = len(r"\ud83d\ude00")  # an error this near the end may be a cut-off value


class JsonArray:
    """Iterates over the items' texts, which hold a character for each byte, as Latin-1.

    Raises:
        EOFError: The array is not closed.
        ValueError: It is not a JSON array.
    """

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = iter(chunks)
        self._text, self._at = "", 0

    def __iter__(self) -> Iterator[str]:
        if self._peek():
            self._take("[")
            if self._peek() != "]":
                yield self._item()
                while self._peek() != "]":
                    self._take(",")
                    yield self._item()
            self._take("]")
        if self._peek():
            raise ValueError("more follows its end")

    @property
    def is_drained(self) -> bool:
        """Whether no further object ends in what has been read, so that a pipe may now wait."""
        return self._text.find("}", self._at) < 0

    def _peek(self) -> str:
        """The next character that is not a space, or "" at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_more():
                return ""
        self._at = found.start()
        return found[0]

    def _take(self, expected: str) -> None:
        if not (found := self._peek()):
            raise EOFError
        if found != expected:
            raise ValueError(f"expecting '{expected}'")
        self._at += 1

    def _item(self) -> str:
        self._peek()
        while True:
            try:
                end = _DECODER.raw_decode(self._text, self._at)[1]
            except json.JSONDecodeError as error:
                near_end = len(self._text) - error.pos < _MAX_LITERAL_CHARS
                is_open = error.msg.startswith("Unterminated") or error.pos == len(self._text)
                if (is_open or near_end) and self._read_more():
                    continue
                if is_open:
                    raise EOFError from None
                raise ValueError(error.msg.removesuffix(" at").lower()) from None
            except RecursionError:
                raise ValueError("it is nested too deeply") from None
            start, self._at = self._at, end
            return self._text[start:end]

    def _read_more(self) -> bool:
        """Doubles a long item's text, so that parsing it again and again stays linear."""
        parts = [self._text[self._at :]]
        unread, added = len(parts[0]), 0
        if unread >= MAX_UNCUT_BYTES:
            raise ValueError(RECORD_LIMIT)
        for chunk in self._chunks:
            parts.append(chunk.decode("latin-1"))
            added += len(chunk)
            if added and (added >= unread or unread < 1 << 16):
                break
        self._text, self._at = "".join(parts), 0
        return added > 0


def read_rows(source: Source, inputs: InputOptions, size: int) -> Iterator[RawBlock]:
    """Blocks of about `size` bytes. Those before a syntax error are given before it is raised."""
    reader = ByteReader(source, size)
    array = JsonArray(reader.text(inputs))
    lines: list[str] = []
    length = record = 0

    def take() -> RawBlock:
        nonlocal length, record
        block = RawBlock()
        data = "\n".join(lines).encode("latin-1")
        block.add(SourceRange(source, len(data), 0, record, 0), data)
        block.progress = reader.progress()
        length, record = 0, record + len(lines)
        lines.clear()
        return block

    problem = None
    try:
        for text in array:
            lines.append(text.replace("\n", " ").replace("\r", " "))
            length += len(text)
            if length >= size or (source.size is None and array.is_drained):
                yield take()
    except EOFError:
        problem = "the JSON array is cut short. Get the file again"
    except ValueError as error:
        problem = f"not a JSON array ({error}). Mend the file"
    yield take()
    if problem:
        raise BadInput(f"{source.name}, record {record + 1}: {problem}.")
