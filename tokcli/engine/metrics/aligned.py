"""A text short enough to show, with its tokens, words and characters lined up."""

from __future__ import annotations

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from tokcli import _native
from tokcli.engine.metrics.measure import BoundTokenizer
from tokcli.engine.runtime.vocabulary import TokenKind
from tokcli.engine.util.buffers import as_bytes


class Token(NamedTuple):
    number: int  # among all the tokens of the input, from 0
    id: int
    data: bytes  # what the vocabulary holds, which a normalizer may make unlike the text
    kind: TokenKind
    start: int  # in characters; tokens that share one share its span
    end: int
    byte_start: int  # in bytes, which tile
    byte_end: int


class TokenGroup(NamedTuple):
    """The least text that whole tokens cover. It has none if the tokenizer skips it."""

    text: str
    start: int
    tokens: tuple[Token, ...]


@dataclass(frozen=True)
class AlignedText:
    """A document or a part of one. Spans count from the start of the document."""

    text: str
    tokens: tuple[Token, ...]
    label: str = ""
    document: int = 0
    start: int = 0
    byte_start: int = 0
    open_start: bool = False
    open_end: bool = False

    @classmethod
    def of(
        cls,
        bound: BoundTokenizer,
        data: bytes,
        *,
        origin: tuple[int, int, int] = (0, 0, 0),
        wanted: range | None = None,
        open_start: bool = False,
        open_end: bool = False,
    ) -> AlignedText:
        """`origin` counts the tokens, characters and bytes before `data`. `wanted` picks tokens."""
        engine, vocabulary = bound.tokenizer.engine, bound.tokenizer.vocabulary
        text = data.decode(errors="surrogateescape")
        first, start, byte_start = origin
        prefix, suffix = bound.special_affixes(open_start, open_end)
        mode = {"open_start": open_start, "open_end": open_end}
        mode["allow_special"] = bound.allow_special
        encoded, chars = engine.spans(data, "chars", sample=None, **mode)
        _, tiles = engine.spans(data, "bytes", sample=None, **mode)
        ids = array("I", prefix) + array("I", encoded.ids) + array("I", suffix)
        spans, tiled = (
            array("I", [0, 0] * len(prefix))
            + array("I", packed)
            + array("I", [end, end] * len(suffix))
            for packed, end in ((chars, len(text)), (tiles, len(data)))
        )
        wanted = range(first, first + len(ids)) if wanted is None else wanted
        kept = range(len(ids))[max(wanted.start - first, 0) : max(wanted.stop - first, 0)]
        known = {id: (vocabulary.bytes(id), vocabulary.kind(id)) for id in {ids[n] for n in kept}}
        tokens = tuple(
            Token(
                first + n,
                ids[n],
                *known[ids[n]],
                start + spans[2 * n],
                start + spans[2 * n + 1],
                byte_start + tiled[2 * n],
                byte_start + tiled[2 * n + 1],
            )
            for n in kept
        )
        left = spans[2 * kept.start] if kept and kept.start else 0
        right = spans[2 * kept.stop - 1] if kept and kept.stop < len(ids) else len(text)
        return cls(
            text[left:right],
            tokens,
            start=start + left,
            byte_start=byte_start + len(as_bytes(text[:left])),
            open_start=open_start or kept.start > 0,
            open_end=open_end or kept.stop < len(ids),
        )

    def within(self, window: range) -> AlignedText | None:
        """The part whose tokens have these numbers."""
        tokens = tuple(token for token in self.tokens if token.number in window)
        if not tokens:
            return None
        cut_start, cut_end = tokens[0] != self.tokens[0], tokens[-1] != self.tokens[-1]
        start = tokens[0].start if cut_start else self.start
        return replace(
            self,
            text=self.source(start, tokens[-1].end if cut_end else self.start + len(self.text)),
            tokens=tokens,
            start=start,
            byte_start=self.byte_start + len(as_bytes(self.source(self.start, start))),
            open_start=self.open_start or cut_start,
            open_end=self.open_end or cut_end,
        )

    def followed_by(self, rest: AlignedText) -> AlignedText:
        text, tokens = self.text + rest.text, self.tokens + rest.tokens
        return replace(self, text=text, tokens=tokens, open_end=rest.open_end)

    def bytes_of(self, token: Token) -> bytes:
        """The bytes of the text that a token covers."""
        if token.kind == "byte":
            return token.data
        return self._data[token.byte_start - self.byte_start : token.byte_end - self.byte_start]

    @cached_property
    def _data(self) -> bytes:
        return as_bytes(self.text)

    def source(self, start: int, end: int) -> str:
        return self.text[start - self.start : end - self.start]

    def token_groups(self) -> Iterator[TokenGroup]:
        """They tile the text."""
        at, index, tokens = self.start, 0, self.tokens
        while index < len(tokens):
            first, start, end = index, max(tokens[index].start, at), tokens[index].end
            index += 1
            while index < len(tokens) and tokens[index].start < end:
                end, index = max(end, tokens[index].end), index + 1
            # A space that the splitter drops, and then writes again as `▁`, is the token's.
            restored = tokens[first].data.startswith(b" ") and self.source(start, end)[:1] != " "
            if restored and at < start and self.source(start - 1, start) == " ":
                start -= 1
            if at < start:
                yield TokenGroup(self.source(at, start), at, ())
            at = max(end, start)
            yield TokenGroup(self.source(start, at), start, tokens[first:index])
        if rest := self.text[at - self.start :]:
            yield TokenGroup(rest, at, ())

    def words(self) -> Iterator[TokenGroup]:
        """Each word with the tokens that lie in it."""
        offsets = self._byte_offsets()
        bounds = memoryview(_native.find_words(self._data)[0]).cast("I")
        for left, right in zip(bounds[::2], bounds[1::2], strict=True):
            start, end = (bisect_left(offsets, self.byte_start + at) for at in (left, right))
            tokens = self._within(offsets[start], offsets[end])
            yield TokenGroup(self.text[start:end], self.start + start, tokens)

    def characters(self) -> Iterator[TokenGroup]:
        """Each character with the tokens that its bytes fall in."""
        offsets = self._byte_offsets()
        for index, character in enumerate(self.text):
            tokens = self._within(offsets[index], offsets[index + 1])
            yield TokenGroup(character, self.start + index, tokens)

    def _byte_offsets(self) -> list[int]:
        return list(accumulate((len(as_bytes(c)) for c in self.text), initial=self.byte_start))

    def _within(self, start: int, end: int) -> tuple[Token, ...]:
        first = bisect_right(self.tokens, start, key=lambda token: token.byte_end)
        last = bisect_left(self.tokens, (end, end + 1), key=lambda t: (t.byte_start, t.byte_end))
        # An empty token shares the character before it, unless it is a frame such as EOS.
        return tuple(t for t in self.tokens[first:last] if t.start < t.end or t.kind != "special")
