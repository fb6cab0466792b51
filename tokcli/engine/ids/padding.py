"""Truncates and pads encoded documents, in a batch or in a stream."""

from __future__ import annotations

import sys

from tokcli.engine.errors import Message, Option, OptionError
from tokcli.engine.runtime.encoding import Encoding
from tokcli.engine.util.buffers import u32_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tokcli.engine.runtime.base import BaseTokenizer


def choose_pad_id(tokenizer: BaseTokenizer, pad: bool, pad_id: int | None) -> int | None:
    """The ID to pad with: the one given, or else the PAD token's. It is None without `pad`."""
    if not pad:
        if pad_id is not None:
            raise OptionError("{} needs {}.", Option("pad_id"), Option("pad", True))
        return None
    if pad_id is None:
        pad_id = tokenizer.roles.get("pad")
    if pad_id is None:
        eos = tokenizer.roles.get("eos")
        example = "" if eos is None else Message(", as in {} for its EOS", Option("pad_id", eos))
        raise OptionError(
            "{} has no PAD token. Choose one with {}{}.", tokenizer.name, Option("pad_id"), example
        )
    if not 0 <= pad_id <= tokenizer.max_id:
        where = "below 0" if pad_id < 0 else f"past the last ID, which is {tokenizer.max_id}"
        raise OptionError("{} is {}.", Option("pad_id", pad_id), where)
    return pad_id


class PadTruncate:
    """Brings each document to at most `max_length` IDs, or with a `pad_id` to exactly that many.

    It takes encodings in order, which have the `prefix` but not yet the `suffix`. It adds that
    after truncating, so that text is cut, and never the special tokens around it.
    """

    def __init__(
        self, max_length: int, prefix: Sequence[int], suffix: Sequence[int], pad_id: int | None
    ) -> None:
        if max_length < (num_special_tokens := len(prefix) + len(suffix)):
            raise OptionError(
                "{} is too short: {} alone adds {} tokens.",
                Option("max_length", max_length),
                Option("add_special", True),
                num_special_tokens,
            )
        self._room = min(max_length, sys.maxsize) - len(suffix)
        self._suffix = u32_bytes(suffix)
        self._pad = b"" if pad_id is None else u32_bytes([pad_id])
        self._kept = 0  # IDs so far of the current document, which may span several encodings

    def fit(self, encoding: Encoding) -> Encoding:
        """At length 4, [CLS a b c] becomes [CLS a b SEP], and [CLS a] gains SEP PAD."""
        unfinished = len(encoding.ends) - 1 if encoding.open_end else None
        given_ids, given_offsets, has_offsets = encoding.ids, encoding.offsets, encoding.has_offsets
        ids, offsets, ends, lengths = bytearray(), bytearray(), [], []
        for index, (start, end) in enumerate(encoding.bounds()):
            stop = min(end, start + self._room - self._kept)
            ids += given_ids[start:stop]
            self._kept += stop - start
            if index != unfinished:
                ids += self._suffix + self._pad * (self._room - self._kept)
                lengths.append(self._kept + len(self._suffix) // 4)
                self._kept = 0
            if has_offsets:
                offsets += given_offsets[2 * start : 2 * stop]
                offsets += bytes(2 * len(ids) - len(offsets))  # (0, 0) for the suffix and padding
            ends.append(len(ids) // 4)
        return Encoding(
            bytes(ids),
            u32_bytes(ends),
            encoding.losses,
            offsets=bytes(offsets) if has_offsets else None,
            lengths=lengths if self._pad else None,
            open_start=encoding.open_start,
            open_end=encoding.open_end,
        )
