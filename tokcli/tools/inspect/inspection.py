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
        encoder: BoundTokenizer,
        documents: Documents,
        wanted: range = EVERYTHING,
        small: int = 0,
        *,
        must_be_small: bool = False,
    ) -> None:
        self.encoder = encoder
        self.stats = Stats()
        self.whole_words = 0
        self._uses = np.zeros(encoder.tokenizer.max_id + 1, np.int64)
        self._histogram = np.zeros(MAX_HISTOGRAM_TOKENS + 1, np.int64)
        self._tally = _native.WordCounts()
        excerpt = _Excerpt(encoder, wanted, small)
        for stretch, counts in measure([encoder], documents, self._count):
            excerpt.add(stretch)
            if must_be_small and excerpt.is_large:
                raise TokcliError(
                    f"{stretch.source.name[:60]} takes the input past the {small:,} bytes that can "
                    "be explained. Give a part of it, such as a word or a line."
                )
            self.stats += stretch.stats[0]
            self.whole_words += counts.whole_words
            self._uses[counts.ids] += counts.occurrences
            self._histogram += counts.histogram
            self._tally.add(stretch.block.data, stretch.words, counts.costs)
        excerpt.finish()
        self.passages = excerpt.passages
        for frame in encoder.frame(False, False):
            np.add.at(self._uses, list(frame), self.stats.documents)
        self.used: Counter[int] = Counter(
            {int(id): int(self._uses[id]) for id in np.flatnonzero(self._uses)}
        )
        kind = encoder.tokenizer.vocabulary.kind
        self.byte_tokens = sum(count for id, count in self.used.items() if kind(id) == "byte")

    @property
    def is_complete(self) -> bool:
        """Whether the passages hold every token."""
        return sum(len(passage.tokens) for passage in self.passages) == self.stats.tokens

    @property
    def whole_word_share(self) -> float | None:
        return divide(self.whole_words, self.stats.words) if self.stats.has_words else None

    @property
    def byte_fallback_share(self) -> float | None:
        return divide(self.byte_tokens, self.stats.tokens)

    @property
    def vocabulary_share(self) -> float:
        return len(self.used) / self.encoder.tokenizer.vocab_size

    @property
    def histogram(self) -> dict[int, int]:
        """The words that take each number of tokens, up to the last that occurs."""
        counts = np.trim_zeros(self._histogram, "b").tolist()
        return {cost: words for cost, words in enumerate(counts) if cost or words}

    def costliest(self, limit: int) -> list[WordCost]:
        return _word_costs(self._tally.costliest(limit))

    def most_split(self, limit: int) -> list[WordCost]:
        """By the tokens that would be saved if the word were one."""
        return _word_costs(self._tally.most_split(limit))

    def _count(self, stretch: EncodedSegment) -> _Counts:
        encoded = stretch.encoded[0]
        ids = encoded.ids
        costs, whole = _native.word_costs(
            self.encoder.tokenizer.engine,
            stretch.block.data,
            stretch.documents,
            stretch.words,
            ids,
            encoded.ends,
            open_start=stretch.open_start,
            open_end=stretch.open_end,
            allow_special=self.encoder.allow_special,
        )
        capped = np.minimum(np.frombuffer(costs, np.uint32), MAX_HISTOGRAM_TOKENS)
        histogram = np.bincount(capped, minlength=MAX_HISTOGRAM_TOKENS + 1)
        uses = np.bincount(np.frombuffer(ids, np.uint32))
        used = np.flatnonzero(uses)
        return _Counts(used, uses[used], costs, histogram, whole)


class _Excerpt:
    """Collects passages. Until the input proves large, it only holds on to the stretches."""

    def __init__(self, encoder: BoundTokenizer, wanted: range, small: int) -> None:
        self.wanted = wanted
        self.passages: list[AlignedText] = []
        self.is_large = False
        self._encoder, self._room = encoder, small
        self._held: list[EncodedSegment] = []
        self._seen = self._tokens = 0  # tokens of all stretches, and of those before the held ones
        self._into_document = (0, 0)  # the characters and bytes of a document that goes on

    def add(self, stretch: EncodedSegment) -> None:
        self._held.append(stretch)
        self._room -= stretch.stats[0].bytes + stretch.stats[0].documents
        self.is_large = self._room < 0
        self._seen += stretch.stats[0].tokens
        if len(self.wanted) > MAX_LISTED_TOKENS and self._seen > self.wanted.start:
            # It may yet be too much, and then no time has gone into passages.
            if self._seen - self.wanted.start > MAX_LISTED_TOKENS:
                raise TokcliError(
                    f"At most {MAX_LISTED_TOKENS:,} tokens are listed at once, "
                    "and the input has more.\n"
                    "Choose some with --start and --rows, or use tokcli encode --offsets chars."
                )
            if stretch.stats[0].tokens:
                return
        if self.is_large:
            self.finish()

    def finish(self) -> None:
        wanted = self.wanted if self.is_large else EVERYTHING
        for stretch in self._held:
            if self._tokens < wanted.stop:
                if self._tokens + stretch.stats[0].tokens >= wanted.start:
                    self._keep(stretch, wanted)
                self._pass(stretch)
        self._held = []

    def _keep(self, stretch: EncodedSegment, wanted: range) -> None:
        first, block = self._tokens, stretch.block
        for index, ids, open_start, open_end in stretch.each(0):
            count = len(ids) + sum(map(len, self._encoder.frame(open_start, open_end)))
            if first >= wanted.stop:
                return
            if count:
                is_wanted = first + count > wanted.start
            else:  # blank lines may go on for ever
                has_room = len(self.passages) < _MAX_EMPTY_DOCUMENTS
                is_wanted = has_room and first in wanted and bool(block.text(index))
            if is_wanted:
                passage = AlignedText.of(
                    self._encoder,
                    block.text(index),
                    origin=(first, *(self._into_document if open_start else (0, 0))),
                    wanted=wanted,
                    open_start=open_start,
                    open_end=open_end,
                )
                document = block.first_document + index
                if self.passages and self.passages[-1].document == document:
                    self.passages[-1] = self.passages[-1].followed_by(passage)
                else:
                    label = str(block.location(index))
                    self.passages.append(replace(passage, label=label, document=document))
            first += count

    def _pass(self, stretch: EncodedSegment) -> None:
        stats = stretch.stats[0]
        self._tokens += stats.tokens
        if len(stretch.indexes) == 1:
            chars, size = self._into_document if stretch.open_start else (0, 0)
            self._into_document = chars + stats.chars, size + stats.bytes
        else:
            text = stretch.block.text(stretch.indexes[-1])
            self._into_document = _native.find_words(text)[1], len(text)


def _word_costs(rows: list[tuple[bytes, int, int]]) -> list[WordCost]:
    return [WordCost(word.decode(errors="ignore"), cost, count) for word, cost, count in rows]
