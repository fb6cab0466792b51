"""What `--memory` allows. These estimates use the counts alone, so their outcome repeats."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from tokcli.engine.errors import TokcliError

if TYPE_CHECKING:
    from tokcli.engine.training.config import TrainConfig

_MB = 1 << 20
_INTERPRETER = 52 * _MB
_PER_THREAD = 12 * _MB  # its blocks, and its own small table
_PER_PRETOKEN = 24


def _overhead(config: TrainConfig) -> int:
    """What learning takes whatever the corpus."""
    size = config.max_size
    learning = 24 * _MB + 2000 * size if config.algo == "unigram" else 1000 * size
    evaluating = 36 * _MB + 400 * (size + sum(config.sweep)) if config.eval or config.sweep else 0
    return _INTERPRETER + learning + evaluating + 24 * _MB * config.superwords


def _per_byte(config: TrainConfig) -> int:
    """What learning takes for each byte of the distinct pieces."""
    if config.fair or config.trace or config.merge_score == "ratio":
        return 72  # these store even the rarest pairs
    return {"bpe": 24, "wordpiece": 40, "unigram": 56}.get(config.algo, 8)


def megabytes(size: int) -> str:
    """Rounded up, as `--memory` takes it."""
    return f"{-(-size // 10**6)}M"


def min_memory(config: TrainConfig) -> int:
    return max(_overhead(config), _INTERPRETER + _PER_THREAD) + 8 * _MB


def while_counting(memory: int, threads: int) -> tuple[int, int]:
    """The threads that fit, and the size at which the table is spilled to disk."""
    free = memory - _INTERPRETER
    threads = max(1, min(threads, free // (3 * _PER_THREAD)))
    # A table that grows leaves holes behind, and the next one fills while this one is written.
    return threads, (free - threads * _PER_THREAD) // 3


def threshold(config: TrainConfig, memory: int, histogram: Mapping[int, tuple[int, int]]) -> int:
    """The lowest count at which the pieces that have it or more can be learned from."""
    free = memory - _overhead(config)
    for count, (pretokens, length) in sorted(histogram.items(), reverse=True):
        free -= pretokens * _PER_PRETOKEN + length * _per_byte(config)
        if free >= 0:
            continue
        if count == max(histogram):
            raise TokcliError(
                "--memory cannot hold even the commonest pieces of this corpus. "
                f"Give at least {megabytes(memory - free)}, or split the text more finely."
            )
        return count + 1
    return 1
