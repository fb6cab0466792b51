"""Takes one JSON value after another from a stream of text, and holds little more than one."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any

from tokcli.tools.chat.input.conversation import MAX_CONVERSATION_CHARS, BadConversation, too_long

_NOT_SPACE = re.compile(r"[^ \t\r\n\ufeff]")  # joined files bring their byte-order marks along
_LINE_THAT_OPENS = re.compile(r"(?<=\n)[\[{]")
_DECODER = json.JSONDecoder()
_STEP = 1 << 14  # an error counts the lines of all that is held, so that is kept short
_MAX_LITERAL_CHARS = len(r"\ud83d\ude00")  # that may be cut off, and be sound with what follows


class JsonValues:
    def __init__(self, pieces: Iterable[str]) -> None:
        self._pieces = (
            piece[at : at + _STEP] for piece in pieces for at in range(0, len(piece), _STEP)
        )
        self._text, self._at = "", 0
        self.line = self._column = 1

    def peek(self) -> str:
        """The next character that is not a space, or "" at the end."""
        return self._seek(_NOT_SPACE)

    def take(self, *expected: str) -> str:
        """The next character, which must be one of these."""
        if (found := self.peek()) not in expected:
            wanted = " or ".join(map(repr, expected))
            raise not_json(f"Expecting {wanted} at line {self.line}, column {self._column}")
        self._move(self._at + 1)
        return found

    def value(self) -> Any:
        self.peek()
        value, length = self._decode(0)
        self._move(self._at + length)
        return value

    def first_item(self) -> Any:
        """Of the array that comes next, which stays unread."""
        while not (found := _NOT_SPACE.search(self._text, self._at + 1)) and self._read_on():
            pass
        return self._decode(found.start() - self._at)[0] if found and found[0] != "]" else None

    def skip_bad_value(self) -> None:
        self._move(self._at + 1)
        self._seek(_LINE_THAT_OPENS)

    def _decode(self, ahead: int) -> tuple[Any, int]:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at + ahead)
                return value, end - self._at
            except json.JSONDecodeError as error:
                is_open = error.msg.startswith("Unterminated")
                if (
                    is_open or len(self._text) - error.pos < _MAX_LITERAL_CHARS
                ) and self._read_on():
                    continue
                line, column = self._place_of(error.pos)
                raise not_json(error, f"line {line}, column {column}") from None
            except (ValueError, RecursionError) as error:
                raise not_json(error) from None

    def _seek(self, pattern: re.Pattern[str]) -> str:
        while not (found := pattern.search(self._text, self._at)):
            self._move(len(self._text))
            if not self._read_on():
                return ""
        self._move(found.start())
        return found[0]

    def _read_on(self) -> bool:
        """Doubles what is unread, so that trying a value again stays linear."""
        unread = len(self._text) - self._at
        if unread >= MAX_CONVERSATION_CHARS:
            raise too_long()
        read, lacking = [], max(min(unread, MAX_CONVERSATION_CHARS - unread), 1)
        while lacking > 0 and (piece := next(self._pieces, "")):
            read.append(piece)
            lacking -= len(piece)
        if read:
            kept = min(self._at, 1)  # for a pattern that looks behind
            self._text, self._at = "".join([self._text[self._at - kept :], *read]), kept
        return bool(read)

    def _move(self, to: int) -> None:
        (self.line, self._column), self._at = self._place_of(to), min(to, len(self._text))

    def _place_of(self, at: int) -> tuple[int, int]:
        if lines := self._text.count("\n", self._at, at):
            return self.line + lines, at - self._text.rfind("\n", self._at, at)
        return self.line, self._column + at - self._at


def not_json(reason: Exception | str, place: str = "") -> BadConversation:
    if isinstance(reason, json.JSONDecodeError):
        reason = f"{reason.msg.removesuffix(' at')} at {place or f'column {reason.colno}'}"
    elif isinstance(reason, Exception):
        reason = "it is nested too deeply, or holds an endless number"
    return BadConversation(f"this is not JSON ({reason}).")
