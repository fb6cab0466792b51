"""Cuts one parsed document into chunks.

The document is encoded once, and its tokens' offsets tell how far a chunk may reach. Each span of
the structure that fits is locked, together with the locked spans that it overlaps, so whatever is
locked fits in one chunk. A chunk then ends at the structure's best cut that is not locked. A cut
changes the tokens around it, so whatever comes near the limit is counted again on its own.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator

from tokcli.tools.chunk.boundaries import last_boundary
from tokcli.tools.chunk.chunker import Chunker, Part, RawChunk
from tokcli.tools.chunk.structure import VISIBLE, Structure, visible_end

_MIN_FILL = 0.6  # a better cut is worth a chunk this short
_MAX_NEEDED_FILL = 0.9  # saving a chunk is not worth fewer cuts to choose from
_MIN_HEAD_FILL = 0.75
_MARGIN = 8  # tokens by which a span on its own may differ from the same span in its document


class StructuredDocument:
    def __init__(self, chunker: Chunker, text: str, structure: Structure) -> None:
        self._chunker, self._text, self._structure = chunker, text, structure
        self._max = chunker.max_text_tokens
        offsets = chunker.token_offsets(text)
        self._token_starts, self._token_ends = offsets[::2], offsets[1::2]
        self._locked = bytearray(len(text) + 1)  # 1 at each offset where no cut may fall
        self._last_visible = visible_end(text, 0, len(text)) - 1
        if not self._fits(0, len(text)):
            for start, end in structure.spans():
                self._lock(start, end)

    def cut(self, part: Part) -> Iterable[RawChunk]:
        """The chunks, with offsets in characters."""
        if part == "all":
            return self._chunks(is_head=False)
        return [next(self._chunks(is_head=True)) if part == "head" else self._tail()]

    def _chunks(self, *, is_head: bool) -> Iterator[RawChunk]:
        start = done = 0  # where the next chunk starts, and where the last one ended
        while done < len(self._text):
            fitted = self._fit(start, done, self._shortest_end(start, is_head))
            if fitted is None:
                if start == done:
                    raise self._chunker.too_small(self._text[done], done)
                start = done  # the overlap leaves no room for anything new
                continue
            done, tokens = fitted
            yield self._chunk(start, done, tokens)
            start = self._overlap_start(start + 1, done)

    def _tail(self) -> RawChunk:
        """The longest end that starts a line and cuts nothing that is locked."""
        text = self._text
        low = self._reach_back(len(text), self._max + _MARGIN)
        starts = [*self._structure.line_starts(low, self._last_visible), *([] if low else [0])]
        for start in reversed(starts):
            if not self._locked[start] and self._fits(start, len(text)):
                tokens = self._chunker.count_if_fits(text[start:])
                if tokens is not None:
                    return self._chunk(start, len(text), tokens)
        return self._chunker.tail([text])

    def _chunk(self, start: int, end: int, tokens: int) -> RawChunk:
        return RawChunk(
            self._text[start:end], tokens + self._chunker.num_special_tokens, start, end
        )

    def _lock(self, start: int, end: int) -> None:
        locked = self._locked
        if locked.find(0, start + 1, end) < 0:
            return
        start, end = locked.rfind(0, 0, start + 1), locked.find(0, end)
        if self._fits(start, end):
            locked[start + 1 : end] = b"\1" * (end - start - 1)

    def _fits(self, start: int, end: int) -> bool:
        tokens = bisect_left(self._token_starts, end) - bisect_right(self._token_ends, start)
        if abs(tokens - self._max) > _MARGIN:
            return tokens < self._max
        return self._chunker.count(self._text[start:end]) <= self._max

    def _reach(self, start: int, tokens: int) -> int:
        """The offset that lies `tokens` after `start`."""
        index = bisect_right(self._token_ends, start) + tokens
        return self._token_starts[index] if index < len(self._token_starts) else len(self._text)

    def _reach_back(self, end: int, tokens: int) -> int:
        index = bisect_left(self._token_starts, end) - tokens
        return self._token_ends[index - 1] if index > 0 else 0

    def _next_free(self, at: int) -> int:
        """The first offset that is not locked and has something visible between `at` and it."""
        visible = VISIBLE.search(self._text, at, self._reach(at, self._max + 1))
        return self._locked.find(0, visible.end() if visible else at + 1)

    def _shortest_end(self, start: int, is_head: bool) -> int:
        """The earliest end of a chunk that is full enough."""
        if is_head:
            return self._reach(start, int(self._max * _MIN_HEAD_FILL))
        # Of two last chunks, the first may be short at no cost, but must leave no more than fits.
        room = self._max - self._chunker.overlap - _MARGIN
        rest = self._reach_back(len(self._text), max(room, 0))
        if rest <= self._reach(start, int(self._max * _MAX_NEEDED_FILL)):
            return rest
        return self._reach(start, int(self._max * _MIN_FILL))

    def _fit(self, start: int, done: int, low: int) -> tuple[int, int] | None:
        """The end of a chunk and its token count, or None if nothing past `done` fits."""
        text, count = self._text, self._chunker.count_if_fits
        if self._fits(start, len(text)) and (tokens := count(text[start:])) is not None:
            return len(text), tokens
        nearest, limit = self._next_free(done), self._reach(start, self._max)
        if done <= self._last_visible:  # so that whitespace is not all that is left
            limit = min(limit, self._last_visible)
        while limit > nearest:
            end = self._cut(nearest, max(low, nearest), limit)
            if (tokens := count(text[start:end])) is not None:
                return end, tokens
            limit = min(self._chunker.limit_offset(text, start, end) or end, end - 1)
        if self._locked[nearest - 1] and (tokens := count(text[start:nearest])) is not None:
            return nearest, tokens
        # Whitespace leaves no room for the span that follows it, or there is room for very little.
        if start < done:
            return None
        return self._chunker.fit(text, start, done, min(limit, len(text) - 1), False)

    def _cut(self, nearest: int, low: int, limit: int) -> int:
        """The best cut from `nearest` to `limit`."""
        text, locked = self._text, self._locked
        high = locked.rfind(0, 0, limit + 1)
        is_before_span = high < limit
        for cut in self._structure.cuts(nearest - 1, min(low, high), high):
            if nearest <= cut <= high and not locked[cut]:
                # A span that starts within a line has no room for that line's start.
                if is_before_span and (cut < low or text[cut:high].isspace()):
                    break
                return cut
        if is_before_span:
            return high
        return max(locked.rfind(0, 0, last_boundary(text, nearest - 1, high) + 1), nearest)

    def _overlap_start(self, low: int, done: int) -> int:
        """The start of a line or else of a word, which leaves room for what is locked next."""
        text, chunker = self._text, self._chunker
        if not chunker.overlap or done == len(text):
            return done
        needed = self._next_free(done)
        room = min(chunker.overlap, self._max - chunker.count(text[done:needed]))
        if room <= 0:
            return done
        low = max(low, self._reach_back(done, room + _MARGIN))
        start = chunker.suffix_start(text, low, done, room, words=True)
        *_, line = done, *self._structure.line_starts(start, done)
        if text[line:done].strip() and chunker.count(text[line:done]) <= room:
            start = line
        while start < done and not self._fits(start, needed):  # tokens may differ at the joint
            start = chunker.suffix_start(text, min(start + 2, done), done, room, words=True)
        return start
