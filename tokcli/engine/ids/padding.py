"""Truncates and pads the documents of a stream."""

from __future__ import annotations

import sys
from array import array

from tokcli.engine.errors import TokcliError
from tokcli.engine.ids.encode import EncodedBlock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


class PadTruncate:
    """Takes blocks in order, encoded with the prefix but not the suffix, which it adds.

    So text is cut, and never the special tokens around it.
    """

    def __init__(
        self, max_length: int, prefix: Sequence[int], suffix: Sequence[int], pad_id: int | None
    ) -> None:
        if max_length < len(prefix) + len(suffix):
            raise TokcliError(
                f"--max-length {max_length} is too short: "
                f"--add-special alone adds {len(prefix) + len(suffix)} tokens."
            )
        self._room = min(max_length, sys.maxsize) - len(suffix)
        self._suffix = array("I", suffix).tobytes()
        self._pad = b"" if pad_id is None else array("I", [pad_id]).tobytes()
        self._kept = 0  # of the document that is open

    def fit(self, encoded: EncodedBlock) -> EncodedBlock:
        unfinished = len(encoded.block) - 1 if encoded.block.open_end else None
        ids, ends, lengths = bytearray(), array("I"), []
        for index, (start, end) in enumerate(encoded.bounds()):
            taken = min(end - start, self._room - self._kept)
            ids += encoded.ids[4 * start : 4 * (start + taken)]
            self._kept += taken
            if index != unfinished:
                ids += self._suffix + self._pad * (self._room - self._kept)
                lengths.append(self._kept + len(self._suffix) // 4)
                self._kept = 0
            ends.append(len(ids) // 4)
        fitted = EncodedBlock(encoded.block, bytes(ids), ends.tobytes())
        fitted.offsets = encoded.offsets and [spans[: 8 * self._room] for spans in encoded.offsets]
        fitted.unpadded = lengths if self._pad else None
        return fitted
