"""Which tokens each row of the output holds, by the truncation rules of `tokenizers`."""

from __future__ import annotations

from typing import Any

from tokcli.compat.transformers.unsupported import Unsupported

# A range of a call's tokens, and whether it comes after the first window of its sequence.
Window = tuple[int, int, bool]
# A window of each sequence of a sample.
Row = tuple[Window, ...]


def truncate(sample: Row, added: int, truncation: dict[str, Any], overflow: bool) -> list[Row]:
    """The rows of a sample, with room for `added` special tokens. Only `overflow` gives several."""
    budget = truncation["max_length"] - added
    if budget <= 0:
        raise Unsupported("a max_length that leaves no room for text")
    lengths = [end - start for start, end, _ in sample]
    if sum(lengths) <= budget:
        return [sample]
    limits = _limits(lengths, budget, truncation["strategy"])
    windows = [
        _windows(start, end, limit, truncation, overflow)
        for (start, end, _), limit in zip(sample, limits, strict=True)
    ]
    if len(windows) == 1:
        return [(window,) for window in windows[0]]
    (first, *more_firsts), (second, *more_seconds) = windows
    return [
        (first, second),
        *((one, other) for one in more_firsts for other in windows[1]),
        *((first, other) for other in more_seconds),
    ]


def _limits(lengths: list[int], budget: int, strategy: str) -> list[int]:
    """How many tokens each sequence may keep, when they do not all fit."""
    if len(lengths) == 1:
        if strategy == "only_second":
            raise Unsupported("only_second without a pair")
        return [budget]
    first, second = lengths
    if strategy == "only_first":
        return [budget - second, second]
    if strategy == "only_second":
        return [first, budget - first]
    shorter = min(first, second, budget // 2)
    return [budget - shorter, shorter] if first > second else [shorter, budget - shorter]


def _windows(
    start: int, end: int, limit: int, truncation: dict[str, Any], overflow: bool
) -> list[Window]:
    if end - start <= limit:
        return [(start, end, False)]
    stride = truncation["stride"]
    if limit <= stride:
        raise Unsupported("a max_length that leaves no room beyond the stride")
    shifts = range(0, end - start - stride if overflow else 1, limit - stride)
    if truncation["direction"] == "left":
        return [(max(end - shift - limit, start), end - shift, shift > 0) for shift in shifts]
    return [(start + shift, min(start + shift + limit, end), shift > 0) for shift in shifts]
