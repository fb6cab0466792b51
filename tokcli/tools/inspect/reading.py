"""Reads an input once, in bounded memory, for its statistics, its summary and some tokens."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokcli import _native
from tokcli.engine.documents.reader import Documents
from tokcli.engine.errors import TokcliError
from tokcli.engine.metrics.measure import BoundTokenizer, EncodedSegment, measure
from tokcli.engine.metrics.stats import Stats
from tokcli.tools.inspect.excerpt import ALL_TOKENS, Excerpt
from tokcli.tools.inspect.result import MAX_HISTOGRAM_TOKENS, TOP, InspectResult, Summary, WordCost


class _SegmentCounts(NamedTuple):
    ids: NDArray[np.intp]  # those that occur
    occurrences: NDArray[np.intp]  # of each of `ids`
    word_costs: bytes  # each word's number of tokens, as u32
    histogram: NDArray[np.intp]
    whole_words: int


def inspect_documents(
    bound: BoundTokenizer,
    documents: Documents,
    wanted: range = ALL_TOKENS,
    max_whole_bytes: int = 0,
    *,
    refuse_large: bool = False,
) -> InspectResult:
    """Lists every token of an input of up to `max_whole_bytes`, and the `wanted` of a larger one.

    With `refuse_large`, which is for an input that will be explained, a larger one is an error.
    """
    stats, whole_words = Stats(), 0
    occurrences = np.zeros(bound.tokenizer.max_id + 1, np.int64)
    histogram = np.zeros(MAX_HISTOGRAM_TOKENS + 1, np.int64)
    word_counts = _native.WordCounts()
    excerpt = Excerpt(bound, wanted, max_whole_bytes)
    for segment, counts in measure([bound], documents, partial(_count_segment, bound)):
        excerpt.add(segment)
        if refuse_large and excerpt.is_large:
            raise TokcliError(
                f"{segment.source.name[:60]} takes the input past the {max_whole_bytes:,} bytes "
                "that can be explained. Give a part of it, such as a word or a line."
            )
        stats += segment.stats[0]
        whole_words += counts.whole_words
        occurrences[counts.ids] += counts.occurrences
        histogram += counts.histogram
        word_counts.add(segment.block.data, segment.word_spans, counts.word_costs)
    excerpt.flush()
    for affix in bound.special_affixes():
        np.add.at(occurrences, list(affix), stats.documents)

    token_counts = _commonest_first(occurrences)
    kind = bound.tokenizer.vocabulary.kind
    summary = Summary(
        histogram=tuple(np.trim_zeros(histogram, "b").tolist()),
        token_counts=token_counts,
        costliest_words=_word_costs(word_counts.costliest(TOP)),
        most_split_words=_word_costs(word_counts.most_split(TOP)),
        whole_words=whole_words,
        byte_tokens=sum(count for id, count in token_counts if kind(id) == "byte"),
    )
    return InspectResult(bound.tokenizer, stats, summary, tuple(excerpt.aligned_texts))


def _count_segment(bound: BoundTokenizer, segment: EncodedSegment) -> _SegmentCounts:
    """The share of the work that runs in the thread pool."""
    encoding = segment.encodings[0]
    word_costs, whole_words = _native.word_costs(
        bound.tokenizer.engine,
        segment.block.data,
        segment.spans,
        segment.word_spans,
        encoding.ids,
        encoding.ends,
        open_start=segment.open_start,
        open_end=segment.open_end,
        allow_special=bound.allow_special,
    )
    capped = np.minimum(np.frombuffer(word_costs, np.uint32), MAX_HISTOGRAM_TOKENS)
    histogram = np.bincount(capped, minlength=MAX_HISTOGRAM_TOKENS + 1)
    occurrences = np.bincount(np.frombuffer(encoding.ids, np.uint32))
    ids = np.flatnonzero(occurrences)
    return _SegmentCounts(ids, occurrences[ids], word_costs, histogram, whole_words)


def _commonest_first(occurrences: NDArray[np.int64]) -> tuple[tuple[int, int], ...]:
    """Each ID that occurs, with its count. A tie goes to the lower ID."""
    ids = np.flatnonzero(occurrences)
    ids = ids[np.argsort(-occurrences[ids], kind="stable")]
    return tuple(zip(ids.tolist(), occurrences[ids].tolist(), strict=True))


def _word_costs(rows: list[tuple[bytes, int, int]]) -> tuple[WordCost, ...]:
    return tuple(WordCost(word.decode(errors="ignore"), cost, count) for word, cost, count in rows)
