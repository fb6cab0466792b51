"""Takes one JSON value after another from a stream of text, and holds little more than one."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from tokcli.tools.chat.input.conversation import MAX_CONVERSATION_CHARS, BadConversation, too_long

_NOT_SPACE = re.compile(r"[^ \t\r\n\ufeff]")  # joined files bring their byte-order marks along
_LINE_THAT_OPENS = re.compile(r"(?<=\n)[\[{]")
_DECODER = json.JSONDecoder()
_STEP = 1 << 14  # a JSON error counts the lines of the whole buffer, so keep it short
_MAX_LITERAL_CHARS = len(r"\ud83d\ude00")  # an error this near the end may be a cut-off value


class JsonValues:
    def __init__(self, fragments: Iterable[str]) -> None:
        self._fragments = self._in_steps(fragments)
        self._is_at_line_end = False  # and at a fragment's end, where a pipe may wait
        self._text, self._at = "", 0
        self.line = self._column = 1

    @property
    def may_wait(self) -> bool:
        """Whether all the whole lines that have come are used up."""
        return self._is_at_line_end and not _NOT_SPACE.search(self._text, self._at)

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

    def text(self) -> str:
        """The next value as it is written."""
        self.peek()
        _, length = self._decode(0)
        text = self._text[self._at : self._at + length]
        self._move(self._at + length)
        return text

    def first_item(self) -> Any:
        """Peeks at the first item of the array that comes next."""
        while not (found := _NOT_SPACE.search(self._text, self._at + 1)) and self._read_more():
            pass
        return self._decode(found.start() - self._at)[0] if found and found[0] != "]" else None

    def skip_bad_value(self) -> None:
        self._move(self._at + 1)
        self._seek(_LINE_THAT_OPENS)

    def _in_steps(self, fragments: Iterable[str]) -> Iterator[str]:
        for fragment in fragments:
            for at in range(0, len(fragment), _STEP):
                self._is_at_line_end = at + _STEP >= len(fragment) and fragment.endswith("\n")
                yield fragment[at : at + _STEP]

    def _decode(self, ahead: int) -> tuple[Any, int]:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at + ahead)
                return value, end - self._at
            except json.JSONDecodeError as error:
                is_open = error.msg.startswith("Unterminated")
                if (
                    is_open or len(self._text) - error.pos < _MAX_LITERAL_CHARS
                ) and self._read_more():
                    continue
                line, column = self._line_and_column(error.pos)
                raise not_json(error, f"line {line}, column {column}") from None
            except (ValueError, RecursionError) as error:
                raise not_json(error) from None

    def _seek(self, pattern: re.Pattern[str]) -> str:
        while not (found := pattern.search(self._text, self._at)):
            self._move(len(self._text))
            if not self._read_more():
                return ""
        self._move(found.start())
        return found[0]

    def _read_more(self) -> bool:
        """Doubles the unread text, so that parsing a long value again and again stays linear."""
        unread = len(self._text) - self._at
        if unread >= MAX_CONVERSATION_CHARS:
            raise too_long()
        read, lacking = [], max(min(unread, MAX_CONVERSATION_CHARS - unread), 1)
        while lacking > 0 and (fragment := next(self._fragments, "")):
            read.append(fragment)
            lacking -= len(fragment)
            if self._is_at_line_end and self._text.find("\n", self._at) < 0:
                break  # a value of one line is whole by now
        if read:
            kept = min(self._at, 1)  # for a pattern that looks behind
            self._text, self._at = "".join([self._text[self._at - kept :], *read]), kept
        return bool(read)

    def _move(self, to: int) -> None:
        (self.line, self._column), self._at = self._line_and_column(to), min(to, len(self._text))

    def _line_and_column(self, at: int) -> tuple[int, int]:
        if lines := self._text.count("\n", self._at, at):
            return self.line + lines, at - self._text.rfind("\n", self._at, at)
        return self.line, self._column + at - self._at


def parse_record(text: str) -> Any:
    try:
        return json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise not_json(error) from None


def not_json(reason: Exception | str, location: str = "") -> BadConversation:
    if isinstance(reason, json.JSONDecodeError):
        reason = f"{reason.msg.removesuffix(' at')} at {location or f'column {reason.colno}'}"
    elif isinstance(reason, Exception):
        reason = "it is nested too deeply, or holds an endless number"
    return BadConversation(f"this is not JSON ({reason}).")
