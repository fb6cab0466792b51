"""Lays a call's tokens out as rows, with their special tokens and padding."""

from __future__ import annotations

from array import array
from collections.abc import Callable
from itertools import pairwise
from typing import Any, TypeVar

from tokcli.compat.transformers.template import Part, Template
from tokcli.compat.transformers.truncation import Row, Window, truncate

Values = TypeVar("Values", list[Any], "array[int]")

_ZERO, _ONE = array("I", [0]), array("I", [1])
_NO_OFFSETS = array("Q", [0])


class Rows:
    """Each column is a flat array of all rows in turn, which `lengths` divides.

    Attributes:
        samples: The sample that each row comes from.
        lengths: Of each row, with its padding.
    """

    def __init__(
        self,
        ends: list[int],
        is_pair: bool,
        template: Template,
        truncation: dict[str, Any] | None,
        padding: dict[str, Any] | None,
        overflow: bool,
    ) -> None:
        whole = [(start, end, False) for start, end in pairwise([0, *ends])]
        rows: list[Row] = list(zip(whole[::2], whole[1::2], strict=True) if is_pair else zip(whole))
        self.samples = list(range(len(rows)))
        if truncation:
            groups = [truncate(row, template.added, truncation, overflow) for row in rows]
            rows = [row for group in groups for row in group]
            self.samples = [sample for sample, group in enumerate(groups) for _ in group]
        self._rows, self._parts, self._padding = rows, template.parts, padding or {}
        self._pads_left = self._padding.get("direction") == "left"
        self._filled = [template.added + row[0][1] - row[0][0] for row in rows]
        if is_pair:
            seconds = [row[1][1] - row[1][0] for row in rows]
            self._filled = [sum(both) for both in zip(self._filled, seconds, strict=True)]
        self.lengths = self._filled
        if padding:
            width = max(self._filled) if padding["length"] is None else padding["length"]
            width += -width % (padding["pad_to_multiple_of"] or 1)
            self.lengths = [max(length, width) for length in self._filled]

    def input_ids(self, ids: array[int]) -> array[int]:
        pad = array("I", [self._padding.get("pad_id", 0)])
        return self.column(lambda _, span: ids[span[0] : span[1]], lambda part: part.ids, pad)

    def token_type_ids(self) -> array[int]:
        def of_text(part: Part, window: Window) -> array[int]:
            start, end, overflows = window
            return array("I", [part.overflow_type_id if overflows else part.type_id]) * (
                end - start
            )

        pad = array("I", [self._padding.get("pad_type_id", 0)])
        return self.column(of_text, lambda part: array("I", [part.type_id]) * len(part.ids), pad)

    def attention_mask(self) -> array[int]:
        return self._mask(text=_ONE, special=_ONE, pad=_ZERO)

    def special_tokens_mask(self) -> array[int]:
        return self._mask(text=_ZERO, special=_ONE, pad=_ONE)

    def offsets(self, of_window: Callable[[Window], array[int]]) -> array[int]:
        """Each item is a start and an end."""
        return self.column(
            lambda _, window: of_window(window),
            lambda part: _NO_OFFSETS * len(part.ids),
            _NO_OFFSETS,
        )

    def place(self, row: int, sequence: int) -> tuple[int, Window]:
        """The position in a row at which a sequence starts, and its tokens."""
        windows = self._rows[row]
        position = self.lengths[row] - self._filled[row] if self._pads_left else 0
        for part in self._parts:
            if part.sequence == sequence:
                break
            is_text = part.sequence is not None  # then it is the first, and `sequence` the second
            position += windows[0][1] - windows[0][0] if is_text else len(part.ids)
        return position, windows[sequence]

    def _mask(self, text: array[int], special: array[int], pad: array[int]) -> array[int]:
        return self.column(
            lambda _, span: text * (span[1] - span[0]), lambda part: special * len(part.ids), pad
        )

    def column(
        self,
        of_text: Callable[[Part, Window], Values],
        of_special: Callable[[Part], Values],
        pad: Values,
        row: int | None = None,
    ) -> Values:
        """Joins the values of each part, for all rows or for one. `pad` holds a single value."""
        values = pad[:0]
        parts = [(part, of_special(part)) for part in self._parts]
        for index in range(len(self._rows)) if row is None else (row,):
            windows, missing = self._rows[index], self.lengths[index] - self._filled[index]
            if missing and self._pads_left:
                values += pad * missing
            for part, special in parts:
                values += (
                    special if part.sequence is None else of_text(part, windows[part.sequence])
                )
            if missing and not self._pads_left:
                values += pad * missing
        return values
