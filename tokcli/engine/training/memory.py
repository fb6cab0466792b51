"""Estimates the memory that a run needs, to keep it under the `memory` limit.

The estimates use only the settings and the counts, never a measurement, so that the same corpus
always gives the same sample.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection, Mapping

from tokcli.engine.training.config import TrainConfig

_MB = 1 << 20
_INTERPRETER = 52 * _MB
_PER_THREAD = 12 * _MB  # its blocks, and its own small table
_PER_PRETOKEN = 24
_MAX_THRESHOLD = 1 << 50  # a count must stay below 2**52
SAMPLE_BYTES = 24 * _MB  # of a source's lines, for the recipes that learn from those
_PER_SAMPLE_BYTE = 10  # while its table is cut down, and while it is learned from
# Text without spaces has far more distinct pairs. It shows as pre-tokens longer than words.
_WORD_BYTES = 16
_PER_UNSPACED_BYTE = 72  # added to `_per_byte`, for the trainers that store rare pairs
_PER_UNSPACED_SAMPLE_BYTE = 20  # added to `_PER_SAMPLE_BYTE`
_MAX_DROPPED_SHARE = 0.2  # of a source's text

# For each count, how many pre-tokens have it, and their total length.
Histogram = Mapping[int, tuple[int, int]]


def _overhead(config: TrainConfig) -> int:
    """What learning takes whatever the corpus."""
    size = config.max_size
    total = _INTERPRETER
    total += 24 * _MB + 2000 * size if config.algo == "unigram" else 1000 * size
    if config.algo == "shortest":  # NumPy, and the tables of a seed of twice the size
        total += 24 * _MB + 1500 * size
    if config.like:
        total += 600 * config.like.size  # its tokens stay loaded
    if config.eval or config.sweep:
        total += 36 * _MB + 400 * (size + sum(config.sweep))
    if config.superwords or config.splitting.phrases:
        total += 24 * _MB
    return total


def _per_byte(config: TrainConfig) -> int:
    """What learning takes for each byte of the distinct pre-tokens."""
    if config.fair or config.trace or config.merge_score == "ratio":
        return 72  # these store even the rarest pairs
    return {"bpe": 24, "shortest": 24, "wordpiece": 40, "unigram": 56}.get(config.algo, 8)


def megabytes(size: int) -> str:
    """Rounded up, in the form that `memory` takes."""
    return f"{-(-size // 10**6)}M"


def min_memory(config: TrainConfig) -> int:
    return max(_overhead(config), _INTERPRETER + _PER_THREAD) + 8 * _MB


def sample_bytes(config: TrainConfig) -> int:
    """The size of the sample of lines, which gets up to half of the memory that is free."""
    if config.memory is None:
        return SAMPLE_BYTES
    return min(SAMPLE_BYTES, (config.memory - _overhead(config)) // (2 * _PER_SAMPLE_BYTE))


def sample_bytes_to_learn(config: TrainConfig, memory: int, words: Histogram) -> int:
    """The part of that sample which there is room to learn from."""
    unspaced = sum(count * _unspaced_bytes(*sizes) for count, sizes in words.items())
    share = unspaced / max(1, sum(count * length for count, (_, length) in words.items()))
    per_byte = _PER_SAMPLE_BYTE + round(share * _PER_UNSPACED_SAMPLE_BYTE)
    return min(SAMPLE_BYTES, (memory - _overhead(config)) // (2 * per_byte))


def _unspaced_bytes(pretokens: int, length: int) -> int:
    return max(0, length - pretokens * _WORD_BYTES)


def _for_sample(config: TrainConfig) -> int:
    return sample_bytes(config) * _PER_SAMPLE_BYTE if config.splitting.phrases else 0


def while_counting(config: TrainConfig, memory: int, threads: int) -> tuple[int, int]:
    """The threads that fit, and the size at which the table is spilled to disk."""
    free = memory - _INTERPRETER - _for_sample(config)
    threads = max(1, min(threads, free // (3 * _PER_THREAD)))
    # A table that grows leaves holes behind, and the next one fills while this one is written.
    return threads, (free - threads * _PER_THREAD) // 3


def threshold(
    config: TrainConfig, memory: int, histogram: Histogram, *, sampled: bool = True
) -> int:
    """The lowest threshold at which the rest fits in `memory`.

    Pre-tokens with a lower count are `sampled`, as by `Pretokens.thinned`, or else dropped.
    """
    free, per_byte = memory - _overhead(config) - _for_sample(config), _per_byte(config)
    stores_rare_pairs = config.fair or config.trace or config.merge_score != "frequency"
    extra = _PER_UNSPACED_BYTE if stores_rare_pairs else 0
    sizes = {
        count: number * _PER_PRETOKEN + length * per_byte + _unspaced_bytes(number, length) * extra
        for count, (number, length) in histogram.items()
    }

    def fits(threshold: int) -> bool:
        kept = (size for count, size in sizes.items() if count >= threshold)
        sample = (size * min(1, count / threshold) for count, size in sizes.items())
        return sum(sample if sampled else kept) <= free

    surely_fits = sum(size * count for count, size in sizes.items()) // free + 1
    return 1 + bisect_left(range(1, min(surely_fits, _MAX_THRESHOLD)), True, key=fits)


def can_drop(sources: Collection[Histogram], threshold: int) -> bool:
    """Whether the pre-tokens below `threshold` are words, and a small part of each source.

    Dropping them then costs little. In a script without spaces nearly every pre-token is rare.
    """
    for histogram in sources:
        text = {count: count * length for count, (_, length) in histogram.items()}
        rare = [count for count in histogram if count < threshold]
        if sum(text[count] for count in rare) > _MAX_DROPPED_SHARE * sum(text.values()):
            return False
        if rare and _unspaced_bytes(*histogram[min(rare)]):
            return False
    return True
