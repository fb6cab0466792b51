"""The calls that treat a text as unfinished, so that its last tokens could still change.

tiktoken finds those tokens by rules of thumb. The same rules are followed here, since its answers
are the ones to give.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Set
from heapq import heappop, heappush
from itertools import accumulate, takewhile

from tokcli.compat.tiktoken._bpe import CoreBpe

# Python counts these four as whitespace, and Unicode does not.
_SEPARATORS = "\x1c\x1d\x1e\x1f"


def encode_with_unstable(
    bpe: CoreBpe, text: str, allowed: Set[str]
) -> tuple[list[int], list[list[int]]]:
    stable, tail = _split_off_tail(bpe, text, allowed)
    if not tail:
        return stable, []
    completions: set[tuple[int, ...]] = {(bpe.ranks[one],) for one in _tokens_from(bpe, tail)}
    for at in range(1, len(tail)):  # where a token could start that runs past the text's end
        for token in _tokens_from(bpe, tail[at:]):
            completions.add(_covering(bpe, tail[:at] + token, len(tail)))
    # A following word would take the last whitespace character away from the others.
    others, last = tail.decode()[:-1], tail.decode()[-1]
    if others and last.isspace() and last not in _SEPARATORS:
        completions.add((*merge(others.encode(), bpe.ranks), *merge(last.encode(), bpe.ranks)))
    return stable, [list(ids) for ids in sorted(completions)]


def encode_bytes(bpe: CoreBpe, data: bytes) -> list[int]:
    """From the first byte that is not UTF-8, all the rest continues the last pre-token."""
    try:
        return bpe.encode_ordinary(bytes.decode(data))
    except UnicodeDecodeError as error:
        stable, tail = _split_off_tail(bpe, data[: error.start].decode(), set())
        return stable + encode_pretoken(tail + data[error.start :], bpe.ranks)


def encode_pretoken(data: bytes, ranks: Mapping[bytes, int]) -> list[int]:
    return [ranks[data]] if data in ranks else merge(data, ranks)


def merge(data: bytes, ranks: Mapping[bytes, int]) -> list[int]:
    """BPE with no split and no look-up of the whole, which the engine always does first."""
    ends = {start: start + 1 for start in range(len(data))}  # of each token so far, by its start
    starts = {end: start for start, end in ends.items()}
    queue: list[tuple[int, int, int]] = []

    def offer(start: int) -> None:
        end = ends.get(ends[start])
        if end is not None and data[start:end] in ranks:
            heappush(queue, (ranks[data[start:end]], start, end))

    for start in range(len(data)):
        offer(start)
    while queue:
        _, start, end = heappop(queue)
        if start in ends and ends.get(ends[start]) == end:  # or else another merge took a half
            del ends[ends[start]]
            ends[start], starts[end] = end, start
            offer(start)
            if start:
                offer(starts[start])
    try:
        return [ranks[data[start:end]] for start, end in ends.items()]
    except KeyError as error:
        raise ValueError(f"The byte {error} has no rank.") from None


def _split_off_tail(bpe: CoreBpe, text: str, allowed: Set[str]) -> tuple[list[int], bytes]:
    """The IDs before the last pre-token, and its bytes.

    If it starts with a blank token it also takes the blank tokens before it, as more text could
    join them all.
    """
    ids = bpe.encode(text, allowed)
    *_, (last_segment, _) = bpe.segments(text, allowed)
    pretokens = bpe.engine.pre_tokenize(last_segment.encode(), False)
    if not pretokens:
        return ids, b""

    def is_blank(id: int) -> bool:
        token = bpe.decode_single_token_bytes(id)
        return token in bpe.ranks and not token.strip(b" \t\n")

    cut = len(ids) - len(encode_pretoken(pretokens[-1][0], bpe.ranks))
    while cut and is_blank(ids[cut]) and is_blank(ids[cut - 1]):
        cut -= 1
    return ids[:cut], bpe.decode_bytes(ids[cut:])


def _tokens_from(bpe: CoreBpe, start: bytes) -> Iterator[bytes]:
    """The tokens that begin with `start`."""
    tokens = bpe.sorted_tokens
    later = map(tokens.__getitem__, range(bisect_left(tokens, start), len(tokens)))
    return takewhile(lambda token: token.startswith(start), later)


def _covering(bpe: CoreBpe, data: bytes, length: int) -> tuple[int, ...]:
    """The first IDs of `data`, up to the one that reaches `length` bytes."""
    try:
        ids = bpe.encode_ordinary(data.decode())
    except UnicodeDecodeError:
        ids = merge(data, bpe.ranks)
    ends = list(accumulate(len(bpe.decode_single_token_bytes(id)) for id in ids))
    return tuple(ids[: bisect_left(ends, length) + 1])
