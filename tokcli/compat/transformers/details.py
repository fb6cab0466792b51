"""The details of a `BatchEncoding` that few callers read, computed on first use."""

from __future__ import annotations

from array import array
from bisect import bisect_right
from collections.abc import Callable
from typing import Any, NamedTuple

from tokcli.compat.transformers.inputs import Inputs
from tokcli.compat.transformers.options import Options, Settings
from tokcli.compat.transformers.pipeline import Pipeline
from tokcli.compat.transformers.rows import Rows
from tokcli.compat.transformers.template import Part, PostProcessor, Template
from tokcli.compat.transformers.truncation import Window


class Call(NamedTuple):
    """All that decides the tokens of one call. Later changes to the tokenizer do not reach it."""

    pipeline: Pipeline
    post: PostProcessor
    inputs: Inputs
    options: Options
    split_special: bool
    truncation: Settings | None
    padding: Settings | None

    @property
    def template(self) -> Template:
        return self.post.templates[self.inputs.is_pair, self.options.add_special_tokens]

    def stock_encodings(self) -> list[Any]:
        with self.pipeline.snapshot.borrow(
            post_processor=self.post.stock,
            truncation=self.truncation,
            padding=self.padding,
            split_special=self.split_special,
        ) as stock:
            encodings: list[Any] = stock.encode_batch(
                self.inputs.for_backend(),
                add_special_tokens=self.options.add_special_tokens,
                is_pretokenized=self.inputs.word_ends is not None,
            )
        if self.options.return_overflowing_tokens:
            return [row for first in encodings for row in (first, *first.overflowing)]
        return encodings

    def rows(self, ends: list[int]) -> Rows:
        """The rows, given where the IDs of each of `inputs.texts` end."""
        is_pair, word_ends = self.inputs.is_pair, self.inputs.word_ends
        if word_ends:
            ends = [ends[last - 1] for last in word_ends]
        overflow = self.options.return_overflowing_tokens
        return Rows(ends, is_pair, self.template, self.truncation, self.padding, overflow)


class LazyEncodings(list[Any]):
    """A list of `tokenizers.Encoding`, which the stock backend fills when it is first used.

    Its own three methods answer from our tokens where they can, and leave it unfilled.
    """

    __slots__ = ("_call", "_ends", "_ids", "_is_filled", "_rows")

    def __init__(self, call: Call, ids: array[int], ends: list[int], rows: Rows | None) -> None:
        self._call, self._ids, self._ends, self._rows = call, ids, ends, rows
        self._is_filled = False

    def tokens(self, batch_index: int = 0) -> Any:
        call, ids = self._call, self._ids
        if not self._is_known(batch_index):
            return self[batch_index].tokens
        spelled_as_text, spell = call.pipeline.spelled_as_text, call.pipeline.id_to_token
        if self._rows is None and not call.template.added and spelled_as_text.isdisjoint(ids):
            return [list(map(spell, ids))][batch_index]  # one whole text, as for `tokenize`
        pad = [call.padding["pad_token"] if call.padding else ""]

        def of_text(_: Part, window: Window) -> list[Any]:
            found = ids[window[0] : window[1]]
            return list(map(spell, found)) if spelled_as_text.isdisjoint(found) else [None]

        tokens = self._row(batch_index, of_text, lambda part: part.tokens, pad)
        return self[batch_index].tokens if None in tokens else tokens

    def sequence_ids(self, batch_index: int = 0) -> Any:
        # Without a post-processor, stock counts padding into the sequence.
        if not self._is_known(batch_index) or self._call.post.stock is None:
            return self[batch_index].sequence_ids
        return self._row(batch_index, lambda part, span: [part.sequence] * (span[1] - span[0]))

    def word_ids(self, batch_index: int = 0) -> Any:
        word_ends, ends = self._call.inputs.word_ends, self._ends
        if not self._is_known(batch_index) or word_ends is None:
            return self[batch_index].word_ids

        def of_text(_: Part, window: Window) -> list[Any]:
            sequence = bisect_right(word_ends, bisect_right(ends, window[0]))
            first = word_ends[sequence - 1] if sequence else 0
            return [bisect_right(ends, token) - first for token in range(*window[:2])]

        return self._row(batch_index, of_text)

    def _is_known(self, index: object) -> bool:
        """Once the list is filled it alone answers, since its encodings can be edited."""
        return type(index) is int and not self._is_filled

    def _row(
        self,
        index: int,
        of_text: Callable[[Part, Window], list[Any]],
        of_special: Callable[[Part], list[Any]] = lambda part: [None] * len(part.ids),
        pad: list[Any] | None = None,
    ) -> list[Any]:
        self._rows = self._rows or self._call.rows(self._ends)
        return self._rows.column(of_text, of_special, pad or [None], index)

    def _fill(self) -> None:
        if not self._is_filled:
            list.__setitem__(self, slice(None), self._call.stock_encodings())
            self._is_filled = True

    def __bool__(self) -> bool:
        return not self._is_filled or len(self) > 0

    def __radd__(self, other: list[Any]) -> list[Any]:
        return other + list(self)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return list, (list(self),)


def _filling(name: str) -> Callable[..., Any]:
    def method(self: LazyEncodings, *args: Any, **kwargs: Any) -> Any:
        for operand in (self, *args):
            if isinstance(operand, LazyEncodings):
                operand._fill()
        return getattr(list, name)(self, *args, **kwargs)

    return method


# `list` reads its items directly, so each of its methods must fill it first.
for _name in (
    *("__add__", "__contains__", "__delitem__", "__eq__", "__getitem__", "__iadd__", "__imul__"),
    *("__iter__", "__len__", "__mul__", "__ne__", "__repr__", "__reversed__", "__rmul__"),
    *("__setitem__", "append", "clear", "copy", "count", "extend", "index", "insert", "pop"),
    *("remove", "reverse", "sort"),
):
    setattr(LazyEncodings, _name, _filling(_name))
