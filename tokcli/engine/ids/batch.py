"""Encodes a Python collection of texts to a list of IDs for each."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, pairwise

from tokcli.engine.errors import check_size
from tokcli.engine.ids.padding import PadTruncate, choose_pad_id
from tokcli.engine.runtime.base import BaseTokenizer
from tokcli.engine.runtime.encoding import Encoding, encode_documents
from tokcli.engine.util.threads import ordered_map

_GROUP_BYTES = 1 << 18  # of text in one native call


def encode_batch(
    tokenizer: BaseTokenizer,
    texts: Iterable[str | bytes],
    add_special: bool,
    allow_special: bool,
    max_length: int | str | None,
    pad: bool,
    pad_id: int | None,
    threads: int | None,
) -> list[list[int]]:
    if isinstance(texts, str | bytes):
        raise TypeError("encode_batch takes several texts; use encode for one")
    max_length = check_size("max_length", max_length, 0)
    prefix, suffix = tokenizer.frame(add_special)
    pad_id = choose_pad_id(tokenizer, pad, pad_id)
    fitter = None if max_length is None else PadTruncate(max_length, prefix, suffix, pad_id)
    is_fitted = fitter is not None or pad

    def encode(group: list[bytes]) -> Encoding:
        spans = array("I", chain(*pairwise(accumulate(map(len, group), initial=0))))
        return encode_documents(
            tokenizer.engine,
            b"".join(group),
            spans,
            allow_special=allow_special,
            prefix=prefix,
            suffix=() if is_fitted else suffix,  # the fitter adds it
        )

    def is_small(group: list[bytes]) -> bool:
        return sum(map(len, group)) < _GROUP_BYTES

    caller_reads = not isinstance(texts, list | tuple)  # any thread may read those
    encodings: Iterable[Encoding] = ordered_map(
        encode, _groups(texts), threads, is_small, caller_reads=caller_reads
    )
    if pad and fitter is None:
        encodings = list(encodings)
        lengths = (end - start for encoding in encodings for start, end in encoding.bounds())
        longest = max(lengths, default=len(prefix)) + len(suffix)
        fitter = PadTruncate(longest, prefix, suffix, pad_id)
    if fitter:
        encodings = map(fitter.fit, encodings)
    return [ids for encoding in encodings for ids in encoding.to_lists()]


def _groups(texts: Iterable[str | bytes]) -> Iterator[list[bytes]]:
    group, size = [], 0
    for text in texts:
        group.append(text.encode() if isinstance(text, str) else text)
        size += len(group[-1])
        if size >= _GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group
