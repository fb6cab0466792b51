"""Runs any number of tokenizers over documents in one pass, and keeps their statistics."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import regex

from tokcli import _native
from tokcli.engine.documents.blocks import Block
from tokcli.engine.documents.reader import Documents
from tokcli.engine.documents.sources import Source
from tokcli.engine.metrics.stats import Stats
from tokcli.engine.tokenizer import Tokenizer

Result = TypeVar("Result")

_CONTEXT = 64  # bytes that the engine looks at on each side of a cut, and some more
_MAX_SEARCHES = 16  # before more text is read
# A word ends before each of these, unless a joiner glues an emoji on.
_WORD_BREAK = regex.compile(r"[ \n]|(?!\p{Extended_Pictographic})\p{Word_Break=Other}")


@dataclass(frozen=True)
class BoundTokenizer:
    """A tokenizer, with what to do about special tokens."""

    tokenizer: Tokenizer
    allow_special: bool = False
    add_special: bool = False

    def special_affixes(
        self, open_start: bool = False, open_end: bool = False
    ) -> tuple[tuple[int, ...], tuple[int, ...]]:
        prefix, suffix = self.tokenizer.frame(self.add_special)
        return () if open_start else prefix, () if open_end else suffix


class EncodedSegment:
    """One source's share of a block, with its words and each tokenizer's unframed IDs."""

    def __init__(
        self,
        block: Block,
        source: Source,
        indexes: range,
        bound_tokenizers: Sequence[BoundTokenizer],
    ) -> None:
        self.block, self.source, self.indexes = block, source, indexes
        self.documents = block.spans[2 * indexes.start : 2 * indexes.stop]
        self.open_start = block.open_start and indexes.start == 0
        self.open_end = block.open_end and indexes.stop == len(block)
        self.words, chars, letters, unspaced = _native.find_words(block.data, self.documents)
        spans = self.documents
        size = sum(spans[1::2]) - sum(spans[::2])
        starts, ends = len(indexes) - self.open_start, len(indexes) - self.open_end
        text = Stats(0, len(self.words) // 8, chars, size, starts, letters, unspaced)
        self.encoded: list[_native.Encoded] = []
        self.stats: list[Stats] = []
        for bound in bound_tokenizers:
            encoded = bound.tokenizer.engine.encode_block(
                block.data,
                self.documents,
                open_start=self.open_start,
                open_end=self.open_end,
                allow_special=bound.allow_special,
            )
            prefix, suffix = bound.special_affixes()
            tokens = len(encoded.ids) // 4 + starts * len(prefix) + ends * len(suffix)
            self.encoded.append(encoded)
            self.stats.append(
                text + Stats(tokens, unknown=encoded.unknown, dropped=encoded.dropped)
            )

    def ids_by_document(self, which: int) -> Iterator[tuple[int, memoryview, bool, bool]]:
        """Each document's index in the block, one tokenizer's IDs, and which ends are open."""
        encoded, start = self.encoded[which], 0
        ids = memoryview(encoded.ids).cast("I")
        for index, end in zip(self.indexes, memoryview(encoded.ends).cast("I"), strict=True):
            open_start = self.open_start and index == self.indexes[0]
            yield index, ids[start:end], open_start, self.open_end and index == self.indexes[-1]
            start = end


def measure(
    bound_tokenizers: Sequence[BoundTokenizer],
    documents: Documents,
    work: Callable[[EncodedSegment], Result],
) -> Iterator[tuple[EncodedSegment, Result]]:
    """Calls `work` on each segment in the pool, and gives the results in order."""

    def run(block: Block) -> list[tuple[EncodedSegment, Result]]:
        segments = [
            EncodedSegment(block, source, range(start, stop), bound_tokenizers)
            for source, start, stop in block.by_source()
            if start < stop
        ]
        return [(segment, work(segment)) for segment in segments]

    trips: list[_RoundTrip] = []
    for _, results in documents.map(run, partial(shared_cut, bound_tokenizers), "Measuring"):
        for segment, result in results:
            if not trips or trips[0].source is not segment.source:
                trips = [_RoundTrip(each.tokenizer, segment.source) for each in bound_tokenizers]
            for which, trip in enumerate(trips):
                segment.stats[which].changed = trip.first_fails(segment, which)
            yield segment, result


def shared_cut(bound_tokenizers: Sequence[BoundTokenizer], data: memoryview) -> int:
    """A late offset where a cut changes no tokenizer's IDs and no word, or 0."""

    def last_cuts(start: int, end: int) -> list[int]:
        window = data[start:end]
        return [
            start + e.tokenizer.engine.last_cut(window, e.allow_special) for e in bound_tokenizers
        ]

    end = len(data)
    for _ in range(_MAX_SEARCHES):
        if end <= 0 or not (latest := min(last_cuts(0, end))):
            return 0
        # An engine names only its last cut, so the others are found by showing it less and less.
        found: list[set[int]] = [set() for _ in bound_tokenizers]
        end = latest - _CONTEXT
        for stop in range(min(latest + _CONTEXT, len(data)), max(end, 0), -1):
            start = max(stop - 3 * _CONTEXT, 0)
            for cut, cuts in zip(last_cuts(start, stop), found, strict=True):
                if cut > start + _CONTEXT * (start > 0):
                    cuts.add(cut)
                    following = bytes(data[cut : cut + 4]).decode(errors="surrogateescape")
                    if all(cut in each for each in found) and _WORD_BREAK.match(following):
                        return cut
    return 0


class _RoundTrip:
    """Decodes one source's IDs as they come, and holds them against its text."""

    def __init__(self, tokenizer: Tokenizer, source: Source) -> None:
        self.source = source
        self._decoder = tokenizer.stream_decoder()
        self._engine = tokenizer.engine
        self._text = self._decoded = b""  # what each side has that the other has yet to match
        self._failed = False

    def first_fails(self, segment: EncodedSegment, which: int) -> bool:
        if self._failed:
            return False
        self._failed = not self._holds(segment, which)
        return self._failed

    def _holds(self, segment: EncodedSegment, which: int) -> bool:
        if self._decoder.only_joins and not self._text and not self._decoded:
            data, spans = segment.block.data, segment.documents
            text = b"".join(map(data.__getitem__, map(slice, spans[::2], spans[1::2])))
            if self._engine.gather(segment.encoded[which].ids) == text:
                return True
        for index, ids, _, open_end in segment.ids_by_document(which):
            text = self._text + segment.block.text(index)
            decoded = self._decoded + self._decoder.feed(ids)
            if not open_end:
                decoded += self._decoder.finish()
            common = min(len(text), len(decoded)) if open_end else max(len(text), len(decoded))
            if text[:common] != decoded[:common]:
                return False
            self._text, self._decoded = text[common:], decoded[common:]
        return True
