"""A text short enough to show, with its tokens, words and characters lined up."""

from __future__ import annotations

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate
from typing import NamedTuple

from tokcli import _native
from tokcli.engine.metrics.measure import BoundTokenizer
from tokcli.engine.runtime.encoding import encode_with_offsets
from tokcli.engine.runtime.vocabulary import TokenKind
from tokcli.engine.util.buffers import as_bytes, u32_view

MAX_LISTED_TOKENS = 2_000_000  # in one report, as each `Token` takes memory


class Token(NamedTuple):
    """One token of a document, with its offsets there."""

    number: int  # among all the tokens of the input, from 0
    id: int
    data: bytes  # what the vocabulary holds, which a normalizer may make unlike the text
    kind: TokenKind
    start: int  # in characters; tokens that split a character all get its span
    end: int
    byte_start: int  # in bytes; these spans never overlap
    byte_end: int

    @property
    def text(self) -> str:
        r"""`data` as a string. Part of a character is escaped, as in `\xf0\x9f`."""
        return self.data.decode(errors="backslashreplace")


class TokenGroup(NamedTuple):
    """Some text, such as a word, with its tokens. It has none if the tokenizer skips it."""

    text: str
    start: int
    tokens: tuple[Token, ...]


@dataclass(frozen=True)
class AlignedText:
    """A document, or a fragment of one, with its tokens. Offsets count from the document's start.

    Attributes:
        label: Where the document is, such as `a.txt, line 3`.
        document: Its number in the whole input, from 0.
        start, byte_start: The offset of `text`, in characters and in bytes.
        open_start, open_end: Whether the document has more before `text`, and after it.
    """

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
        """Encodes `data`.

        Args:
            origin: The tokens of the input, and the characters and bytes of the document, that
                come before `data`.
            wanted: The numbers of the tokens to keep. The text is trimmed to match.
        """
        engine, vocabulary = bound.tokenizer.engine, bound.tokenizer.vocabulary
        text = data.decode(errors="surrogateescape")
        first, start, byte_start = origin
        prefix, suffix = bound.special_affixes(open_start, open_end)
        encode = partial(
            encode_with_offsets,
            engine,
            data,
            open_start=open_start,
            open_end=open_end,
            allow_special=bound.allow_special,
        )
        in_chars, in_bytes = encode("chars"), encode("bytes")
        ids = array("I", prefix) + array("I", in_chars.to_bytes()) + array("I", suffix)
        # A suffix lies at the end of the text, and not at 0, so that the offsets stay sorted.
        spans, byte_spans = (
            array("I", [0, 0] * len(prefix))
            + array("I", encoding.offsets.tobytes())
            + array("I", [end, end] * len(suffix))
            for encoding, end in ((in_chars, len(text)), (in_bytes, len(data)))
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
                byte_start + byte_spans[2 * n],
                byte_start + byte_spans[2 * n + 1],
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
        """Divides all of the text into the smallest groups that hold whole tokens.

        Most groups are one token. GPT-2's three tokens for "🦜" are one group, and a space that
        BERT skips is a group with no token.
        """
        at, index, tokens = self.start, 0, self.tokens
        while index < len(tokens):
            first, start, end = index, max(tokens[index].start, at), tokens[index].end
            index += 1
            while index < len(tokens) and tokens[index].start < end:
                end, index = max(end, tokens[index].end), index + 1
            # A space that the pre-tokenizer drops, and puts back as `▁`, belongs to the token.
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
        bounds = u32_view(_native.find_words(self._data)[0])
        for left, right in zip(bounds[::2], bounds[1::2], strict=True):
            start, end = (bisect_left(offsets, self.byte_start + at) for at in (left, right))
            tokens = self._within(offsets[start], offsets[end])
            yield TokenGroup(self.text[start:end], self.start + start, tokens)

    def complete_words(self) -> Iterator[TokenGroup]:
        """`words`, but for one that touches an open end, since it may continue beyond it."""
        end = self.start + len(self.text)
        for word in self.words():
            cut_before = self.open_start and word.start == self.start
            cut_after = self.open_end and word.start + len(word.text) == end
            if not (cut_before or cut_after):
                yield word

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
        # An empty token belongs to the character before it, unless it is an affix such as EOS.
        return tuple(t for t in self.tokens[first:last] if t.start < t.end or t.kind != "special")


def code_point(character: str) -> int | None:
    """None for the surrogate that stands for a byte that is not UTF-8."""
    return None if 0xDC80 <= ord(character) < 0xDD00 else ord(character)
