"""What `inspect` knows of an input of any size: its statistics, a summary, and some tokens."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokcli import _native
from tokcli.engine.documents.reader import Documents
from tokcli.engine.errors import TokcliError
from tokcli.engine.metrics.aligned import AlignedText
from tokcli.engine.metrics.measure import BoundTokenizer, EncodedSegment, measure
from tokcli.engine.metrics.stats import Stats, divide

EVERYTHING = range(1 << 62)
MAX_LISTED_TOKENS = 2_000_000  # tokens, each of which takes memory
MAX_HISTOGRAM_TOKENS = 8  # its last bar is for this many tokens or more
_MAX_EMPTY_DOCUMENTS = 1_000


class WordCost(NamedTuple):
    word: str
    tokens: int
    occurrences: int


class _Counts(NamedTuple):
    ids: NDArray[np.intp]
    occurrences: NDArray[np.intp]
    costs: bytes
    histogram: NDArray[np.intp]
    whole_words: int


class Inspection:
    """Reads everything once. Of more than `small` bytes, it keeps only the `wanted` tokens."""

    def __init__(
        self,
        bound: BoundTokenizer,
        documents: Documents,
        wanted: range = EVERYTHING,
        small: int = 0,
        *,
        must_be_small: bool = False,
    ) -> None:
        self.bound = bound
        self.stats = Stats()
        self.whole_words = 0
        self._uses = np.zeros(bound.tokenizer.max_id + 1, np.int64)
        self._histogram = np.zeros(MAX_HISTOGRAM_TOKENS + 1, np.int64)
        self._word_counts = _native.WordCounts()
        excerpt = _Excerpt(bound, wanted, small)
        for segment, counts in measure([bound], documents, self._count):
            excerpt.add(segment)
            if must_be_small and excerpt.is_large:
                raise TokcliError(
                    f"{segment.source.name[:60]} takes the input past the {small:,} bytes that can "
                    "be explained. Give a part of it, such as a word or a line."
                )
            self.stats += segment.stats[0]
            self.whole_words += counts.whole_words
            self._uses[counts.ids] += counts.occurrences
            self._histogram += counts.histogram
            self._word_counts.add(segment.block.data, segment.words, counts.costs)
        excerpt.finish()
        self.aligned_texts = excerpt.aligned_texts
        for frame in bound.special_affixes():
            np.add.at(self._uses, list(frame), self.stats.documents)
        self.used: Counter[int] = Counter(
            {int(id): int(self._uses[id]) for id in np.flatnonzero(self._uses)}
        )
        kind = bound.tokenizer.vocabulary.kind
        self.byte_tokens = sum(count for id, count in self.used.items() if kind(id) == "byte")

    @property
    def is_complete(self) -> bool:
        """Whether the aligned_texts hold every token."""
        return sum(len(aligned.tokens) for aligned in self.aligned_texts) == self.stats.tokens

    @property
    def whole_word_share(self) -> float | None:
        return divide(self.whole_words, self.stats.words) if self.stats.has_words else None

    @property
    def byte_fallback_share(self) -> float | None:
        return divide(self.byte_tokens, self.stats.tokens)

    @property
    def vocabulary_share(self) -> float:
        return len(self.used) / self.bound.tokenizer.vocab_size

    @property
    def histogram(self) -> dict[int, int]:
        """The words that take each number of tokens, up to the last that occurs."""
        counts = np.trim_zeros(self._histogram, "b").tolist()
        return {cost: words for cost, words in enumerate(counts) if cost or words}

    def costliest(self, limit: int) -> list[WordCost]:
        return _word_costs(self._word_counts.costliest(limit))

    def most_split(self, limit: int) -> list[WordCost]:
        """By the tokens that would be saved if the word were one."""
        return _word_costs(self._word_counts.most_split(limit))

    def _count(self, segment: EncodedSegment) -> _Counts:
        encoded = segment.encoded[0]
        ids = encoded.ids
        costs, whole = _native.word_costs(
            self.bound.tokenizer.engine,
            segment.block.data,
            segment.documents,
            segment.words,
            ids,
            encoded.ends,
            open_start=segment.open_start,
            open_end=segment.open_end,
            allow_special=self.bound.allow_special,
        )
        capped = np.minimum(np.frombuffer(costs, np.uint32), MAX_HISTOGRAM_TOKENS)
        histogram = np.bincount(capped, minlength=MAX_HISTOGRAM_TOKENS + 1)
        uses = np.bincount(np.frombuffer(ids, np.uint32))
        used = np.flatnonzero(uses)
        return _Counts(used, uses[used], costs, histogram, whole)


class _Excerpt:
    """Collects aligned_texts. Until the input proves large, it only holds on to the segments."""

    def __init__(self, bound: BoundTokenizer, wanted: range, small: int) -> None:
        self.wanted = wanted
        self.aligned_texts: list[AlignedText] = []
        self.is_large = False
        self._bound, self._room = bound, small
        self._held: list[EncodedSegment] = []
        self._seen = self._tokens = 0  # tokens of all segments, and of those before the held ones
        self._into_document = (0, 0)  # the characters and bytes of a document that goes on

    def add(self, segment: EncodedSegment) -> None:
        self._held.append(segment)
        self._room -= segment.stats[0].bytes + segment.stats[0].documents
        self.is_large = self._room < 0
        self._seen += segment.stats[0].tokens
        if len(self.wanted) > MAX_LISTED_TOKENS and self._seen > self.wanted.start:
            # It may yet be too much, and then no time has gone into aligned_texts.
            if self._seen - self.wanted.start > MAX_LISTED_TOKENS:
                raise TokcliError(
                    f"At most {MAX_LISTED_TOKENS:,} tokens are listed at once, "
                    "and the input has more.\n"
                    "Choose some with --start and --rows, or use tokcli encode --offsets chars."
                )
            if segment.stats[0].tokens:
                return
        if self.is_large:
            self.finish()

    def finish(self) -> None:
        wanted = self.wanted if self.is_large else EVERYTHING
        for segment in self._held:
            if self._tokens < wanted.stop:
                if self._tokens + segment.stats[0].tokens >= wanted.start:
                    self._keep(segment, wanted)
                self._pass(segment)
        self._held = []

    def _keep(self, segment: EncodedSegment, wanted: range) -> None:
        first, block = self._tokens, segment.block
        for index, ids, open_start, open_end in segment.ids_by_document(0):
            count = len(ids) + sum(map(len, self._bound.special_affixes(open_start, open_end)))
            if first >= wanted.stop:
                return
            if count:
                is_wanted = first + count > wanted.start
            else:  # blank lines may go on for ever
                has_room = len(self.aligned_texts) < _MAX_EMPTY_DOCUMENTS
                is_wanted = has_room and first in wanted and bool(block.text(index))
            if is_wanted:
                aligned = AlignedText.of(
                    self._bound,
                    block.text(index),
                    origin=(first, *(self._into_document if open_start else (0, 0))),
                    wanted=wanted,
                    open_start=open_start,
                    open_end=open_end,
                )
                document = block.first_document + index
                if self.aligned_texts and self.aligned_texts[-1].document == document:
                    self.aligned_texts[-1] = self.aligned_texts[-1].followed_by(aligned)
                else:
                    label = str(block.location(index))
                    self.aligned_texts.append(replace(aligned, label=label, document=document))
            first += count

    def _pass(self, segment: EncodedSegment) -> None:
        stats = segment.stats[0]
        self._tokens += stats.tokens
        if len(segment.indexes) == 1:
            chars, size = self._into_document if segment.open_start else (0, 0)
            self._into_document = chars + stats.chars, size + stats.bytes
        else:
            text = segment.block.text(segment.indexes[-1])
            self._into_document = _native.find_words(text)[1], len(text)


def _word_costs(rows: list[tuple[bytes, int, int]]) -> list[WordCost]:
    return [WordCost(word.decode(errors="ignore"), cost, count) for word, cost, count in rows]
