"""Cuts text into chunks that fit a token limit when each is encoded on its own.

A window of text is encoded to see how far the limit reaches, the best boundary before that is
chosen, and the chunk is encoded again as it will be sent. A cut changes the tokens around it,
so a chunk that turns out too long is cut again. Only the window is held in memory.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from tokcli.engine.errors import TokcliError
from tokcli.engine.tokenizer import Tokenizer
from tokcli.tools.chunk.boundaries import LOOKAHEAD, first_boundary, last_boundary

_FIRST_GUESS = 5  # characters in a token


class TooSmall(TokcliError):
    """The limit cannot hold one character."""


class Chunk(NamedTuple):
    text: str
    tokens: int
    start: int  # in its document, in characters unless bytes were asked for
    end: int


class _Window:
    """The part of a document that is still needed. `text` starts at its character `offset`."""

    def __init__(self, pieces: Iterable[str]) -> None:
        self._pieces = iter(pieces)
        self.text, self.offset = "", 0

    def hold(self, start: int, stop: int) -> None:
        """Reads on until `text` holds this span of the document, or all that there is."""
        lacking = stop + LOOKAHEAD - self.offset - len(self.text)
        read = []
        while lacking > 0 and (piece := next(self._pieces, None)) is not None:
            read.append(piece)
            lacking -= len(piece)
        if read:
            unneeded = max(start - 2 * LOOKAHEAD - self.offset, 0)
            self.text, self.offset = "".join([self.text[unneeded:], *read]), self.offset + unneeded


class Chunker:
    def __init__(
        self,
        tokenizer: Tokenizer,
        most: int,
        *,
        overlap: int = 0,
        add_special: bool = False,
        allow_special: bool = False,
        in_bytes: bool = False,
    ) -> None:
        self._length: Callable[[str], int] = (lambda text: len(text.encode())) if in_bytes else len
        self._engine, self._allow_special = tokenizer.engine, allow_special
        self._framing = sum(map(len, tokenizer.frame(add_special)))
        self._room, self._overlap = most - self._framing, overlap
        self.unknown = self.dropped = 0
        beside = f", beside the {self._framing} of --add-special" if self._framing else ""
        if self._room <= overlap:
            taken = f"after --overlap {overlap}" if overlap else "for text"
            raise TokcliError(f"--max {most} leaves no token {taken}{beside}. Raise --max.")

    def chunks(self, pieces: Iterable[str], *, full: bool = False) -> Iterator[Chunk]:
        """The chunks of one document. `full` takes only boundaries that lie near the limit."""
        window = _Window(pieces)
        start = done = 0  # where the next chunk starts, and where the last one ended
        reported = 0  # `done`, in the unit of the spans
        width = self._room * _FIRST_GUESS + 8
        while True:
            window.hold(start, start + width)
            text, offset = window.text, window.offset
            begin, floor = start - offset, done - offset
            if floor == len(text):
                return
            reach = self._reach(text, begin, begin + width)
            if reach is None and begin + width < len(text):
                width *= 2
                continue
            fitted = self._fit(text, begin, floor, reach, full)
            if fitted is None:
                if start == done:
                    raise self._too_small(text[floor], reported)
                start = done  # the overlap leaves no room for anything new
                continue
            end, tokens = fitted
            first = reported - self._length(text[begin:floor])
            reported += self._length(text[floor:end])
            yield Chunk(text[begin:end], tokens + self._framing, first, reported)
            start = done = end + offset
            if self._overlap:
                start = self._suffix(text, begin + 1, end, self._overlap, words=True) + offset
            # The window follows the text's own density, and never the pieces that it came in.
            width = max(((reach or end) - begin) * 9 // 8, done - start) + 8

    def head(self, pieces: Iterable[str]) -> Chunk:
        return next(self.chunks(pieces, full=True), Chunk("", self._framing, 0, 0))

    def tail(self, pieces: Iterable[str]) -> Chunk:
        text, offset = "", 0
        for piece in pieces:
            text += piece
            unneeded = max(len(text) - 4 * self._width_over_the_limit(text), 0)
            text, offset = text[unneeded:], offset + self._length(text[:unneeded])
        low = max(len(text) - self._width_over_the_limit(text), 0)
        start = self._suffix(text, low, len(text), self._room, words=False)
        if text and start == len(text):
            raise self._too_small(text[-1], offset + self._length(text[:-1]))
        tokens = self._accept(text[start:]) or 0
        span = offset + self._length(text[:start]), offset + self._length(text)
        return Chunk(text[start:], tokens + self._framing, *span)

    def _width_over_the_limit(self, text: str) -> int:
        width = self._room * _FIRST_GUESS + LOOKAHEAD
        while width < len(text) and self._reach(text, len(text) - width, len(text)) is None:
            width *= 2
        return width

    def _spans(self, text: str) -> memoryview:
        packed = self._engine.spans(text.encode(), "chars", allow_special=self._allow_special)[1]
        return memoryview(packed).cast("I")

    def _reach(self, text: str, start: int, stop: int) -> int | None:
        """Where the first token past the limit starts, if there is one."""
        spans = self._spans(text[start:stop])
        if len(spans) <= 2 * self._room:
            return None
        return min(start + spans[2 * self._room], stop - 1, len(text) - 1)

    def _accept(self, text: str) -> int | None:
        """The tokens of a chunk, if it fits."""
        encoded = self._engine.encode_block(text.encode(), allow_special=self._allow_special)
        tokens = len(encoded.ids) // 4
        if tokens > self._room:
            return None
        self.unknown += encoded.unknown
        self.dropped += encoded.dropped
        return tokens

    def _fit(
        self, text: str, start: int, floor: int, reach: int | None, full: bool
    ) -> tuple[int, int] | None:
        """The end of a chunk that goes past `floor`, and its tokens."""
        end = len(text)
        while True:
            if reach is not None:
                lowest = floor + (reach - floor) * 3 // 4 if full else floor
                end = max(last_boundary(text, lowest, reach) if reach > floor else 0, floor + 1)
            if (tokens := self._accept(text[start:end])) is not None:
                return end, tokens
            if end == floor + 1:
                return None
            reach = self._reach(text, start, end)

    def _suffix(self, text: str, low: int, end: int, most: int, *, words: bool) -> int:
        """The start, from `low` on, of an ending that has at most `most` tokens."""
        start = low
        if words and low < end:
            start = first_boundary(text, low, end, words=True)
        while len(spans := self._spans(text[start:end])) > 2 * most:
            limit = min(start + max(spans[-2 * most - 1], 1), end)
            ceiling = end if words else limit + (end - limit) // 4
            start = first_boundary(text, limit, ceiling, words=words)
        return start

    def _too_small(self, character: str, at: int) -> TooSmall:
        needed = self._engine.count(character, False) + self._framing
        return TooSmall(
            f"the character {character!r} at offset {at} takes {needed} tokens, and is never "
            f"broken. Raise --max to {needed} or more."
        )
