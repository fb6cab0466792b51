"""Truncates and pads encoded documents, in a batch or in a stream."""

from __future__ import annotations

import sys

from tokcli.engine.errors import Message, Option, OptionError, check_choice
from tokcli.engine.runtime.encoding import EncodedBlock
from tokcli.engine.util.buffers import u32_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Literal

    from tokcli.engine.runtime.base import BaseTokenizer

    Side = Literal["left", "right"]

SIDES = ("left", "right")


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


def check_sides(truncate_side: Side, pad_side: Side) -> None:
    check_choice("truncate_side", str(truncate_side), SIDES)
    check_choice("pad_side", str(pad_side), SIDES)


def check_room(max_length: int, num_special_tokens: int) -> int:
    """How many tokens of text fit beside those that `add_special` adds."""
    if max_length < num_special_tokens:
        raise OptionError(
            "{} is too short: {} alone adds {} tokens.",
            Option("max_length", max_length),
            Option("add_special", True),
            num_special_tokens,
        )
    return min(max_length, sys.maxsize) - num_special_tokens


class PadTruncate:
    """Brings each document to at most `max_length` IDs, or with a `pad_id` to exactly that many.

    It takes blocks in order, whose documents have the `prefix` but not yet the `suffix`. It adds
    that after truncating, so that text is cut, and never the special tokens around it.
    """

    def __init__(
        self,
        max_length: int,
        prefix: Sequence[int],
        suffix: Sequence[int],
        pad_id: int | None,
        truncate_side: Side = "right",
        pad_side: Side = "right",
    ) -> None:
        self._prefix_length = len(prefix)
        self._room = check_room(max_length, len(prefix) + len(suffix)) + len(prefix)
        self._suffix = u32_bytes(suffix)
        self._pad = b"" if pad_id is None else u32_bytes([pad_id])
        self._cuts_left, self._pads_left = truncate_side == "left", pad_side == "left"
        # A document may span several blocks. If only its end tells how its IDs start, they are
        # held until then. Otherwise they are passed on, and counted.
        self._holds = self._cuts_left or self._pads_left
        self._held = b""
        self._passed = 0

    def fit(self, block: EncodedBlock) -> EncodedBlock:
        """At length 4, [CLS a b c] becomes [CLS a b SEP], and [CLS a] gains SEP PAD."""
        unfinished = len(block.ends) - 1 if block.open_end else None
        given_ids, given_offsets = block.to_bytes(), block.offsets.tobytes()
        ids, offsets, ends, padding = bytearray(), bytearray(), [], []
        for index, (start, end) in enumerate(block.bounds()):
            kept = self._truncated(self._held + given_ids[4 * start : 4 * end], 4)
            if index == unfinished and self._holds:
                self._held = kept
            elif index == unfinished:
                ids += kept
                self._passed += len(kept) // 4
                ends.append(len(ids) // 4)
            else:
                missing = self._room - self._passed - len(kept) // 4 if self._pad else 0
                left, right = (missing, 0) if self._pads_left else (0, missing)
                ids += self._pad * left + kept + self._suffix + self._pad * right
                if block.has_offsets:  # its documents are whole; added tokens get (0, 0)
                    offsets += bytes(8 * left)
                    offsets += self._truncated(given_offsets[8 * start : 8 * end], 8)
                    offsets += bytes(2 * len(ids) - len(offsets))
                self._held, self._passed = b"", 0
                ends.append(len(ids) // 4)
                padding.append((left, right))
        return EncodedBlock(
            bytes(ids),
            u32_bytes(ends),
            block.losses,
            offsets=bytes(offsets) if block.has_offsets else None,
            padding=padding if self._pad else None,
            open_start=block.open_start and not self._holds,
            open_end=block.open_end and not self._holds,
        )

    def _truncated(self, items: bytes, width: int) -> bytes:
        """What stays of a document's IDs or offsets, which take `width` bytes for each token."""
        excess = len(items) - width * (self._room - self._passed)
        if excess <= 0:
            return items
        start = width * self._prefix_length if self._cuts_left else len(items) - excess
        return items[:start] + items[start + excess :]
