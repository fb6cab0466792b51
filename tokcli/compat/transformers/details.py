"""The details of a `BatchEncoding` that few callers read, computed on first use."""

from __future__ import annotations

from array import array
from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

from tokcli.compat.transformers.accelerator import Accelerator
from tokcli.compat.transformers.inputs import Inputs
from tokcli.compat.transformers.lazy_list import LazyList
from tokcli.compat.transformers.offsets import Located
from tokcli.compat.transformers.options import Options, Settings
from tokcli.compat.transformers.pipeline import Pipeline
from tokcli.compat.transformers.rows import Rows
from tokcli.compat.transformers.template import Part, PostProcessor, Template
from tokcli.compat.transformers.truncation import Window
from tokcli.compat.transformers.unsupported import Unsupported
from tokcli.engine.util.buffers import u32_view

# Where a sequence starts in its row, and the starts and ends of its tokens in the text.
_Spans = tuple[int, list[int], list[int]]


class Call(NamedTuple):
    """All that decides the tokens of one call. Later changes to the tokenizer do not reach it."""

    accelerator: Accelerator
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

    def locate(self) -> Located:
        return self.accelerator.offset_finder(self.pipeline).locate(self.inputs.texts, self.post)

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


class LazyEncodings(LazyList):
    """A list of `tokenizers.Encoding`, which the stock backend fills when it is first used.

    Its own methods are those of `BatchEncoding`. They answer from our tokens where they can, and
    leave it unfilled.
    """

    def __init__(self, call: Call, ids: array[int], ends: list[int], rows: Rows | None) -> None:
        self._call, self._ids, self._ends, self._is_filled = call, ids, ends, False
        self._laid_out = rows  # None for one whole sample, which needed no layout
        is_padded = call.padding and call.padding["length"]
        self._is_one_text = rows is None and len(ends) == 1 and not is_padded
        self._words: dict[int, list[Any]] = {}  # by text
        self._spans: dict[tuple[int, int], _Spans | None] = {}  # by row and sequence

    def tokens(self, batch_index: int = 0) -> Any:
        call, ids = self._call, self._ids
        if not self._is_known(batch_index):
            return self[batch_index].tokens
        spelled_as_text, spell = call.pipeline.spelled_as_text, call.pipeline.id_to_token
        if self._is_one_text and not call.template.added and spelled_as_text.isdisjoint(ids):
            return list(map(spell, ids))  # one whole text, as for `tokenize`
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
        if not self._is_known(batch_index):
            return self[batch_index].word_ids
        if self._call.inputs.word_ends is not None:
            return self._row(batch_index, self._given_words)
        if self._is_one_text:
            before, after = ([None] * len(ids) for ids in self._call.template.affixes)
            return before + self._words_of_text(0) + after
        return self._row(batch_index, self._found_words)

    def char_to_token(
        self, batch_or_char_index: int, char_index: int | None = None, sequence_index: int = 0
    ) -> Any:
        row, char = batch_or_char_index, char_index
        if char is None:
            row, char = 0, row
        if self._is_known(row) and type(char) is type(sequence_index) is int and 0 <= char < 2**32:
            key = row, sequence_index
            if key not in self._spans:
                self._spans[key] = self._find_spans(*key)
            if spans := self._spans[key]:
                first, starts, ends = spans
                at = bisect_right(ends, char)
                return first + at if at < len(starts) and starts[at] <= char else None
        return self[row].char_to_token(char, sequence_index)

    def _given_words(self, _: Part, window: Window) -> list[Any]:
        """Each of the call's texts is one word."""
        word_ends, ends = self._call.inputs.word_ends or [], self._ends
        sequence = bisect_right(word_ends, bisect_right(ends, window[0]))
        first = word_ends[sequence - 1] if sequence else 0
        return [bisect_right(ends, token) - first for token in range(*window[:2])]

    def _found_words(self, _: Part, window: Window) -> list[Any]:
        """The words are those that the pre-tokenizer finds."""
        start, end, _overflows = window
        if start == end:
            return []
        text = bisect_right(self._ends, start)
        first = self._ends[text - 1] if text else 0
        return self._words_of_text(text)[start - first : end - first]

    def _words_of_text(self, index: int) -> list[Any]:
        if index not in self._words:
            text, tokenizer = self._call.inputs.texts[index], self._call.pipeline.tokenizer
            self._words[index] = tokenizer.encoding(text, allow_special=True).word_ids
        return self._words[index]

    def _find_spans(self, row: int, sequence: int) -> _Spans | None:
        """None where only stock can tell, or where the offsets are not in order for a search."""
        if self._located is None or self._call.post.stock is None:
            return None
        if not 0 <= sequence <= self._call.inputs.is_pair:
            return None
        if self._is_one_text:
            first, window = len(self._call.template.affixes[0]), (0, len(self._ids), False)
        else:
            first, window = self._rows.place(row, sequence)
        offsets = u32_view(self._located.of_window(window).tobytes())
        starts, ends = offsets[::2].tolist(), offsets[1::2].tolist()
        return (first, starts, ends) if starts == sorted(starts) and ends == sorted(ends) else None

    @cached_property
    def _located(self) -> Located | None:
        try:
            return self._call.locate()
        except Unsupported:
            return None

    @cached_property
    def _rows(self) -> Rows:
        return self._laid_out or self._call.rows(self._ends)

    def _make_items(self) -> list[Any]:
        return self._call.stock_encodings()

    def _is_known(self, index: object) -> bool:
        """Once the list is filled it alone answers, since its encodings can be edited."""
        if type(index) is not int or self._is_filled:
            return False
        return index == 0 or self._laid_out is not None

    def _row(
        self,
        index: int,
        of_text: Callable[[Part, Window], list[Any]],
        of_special: Callable[[Part], list[Any]] = lambda part: [None] * len(part.ids),
        pad: list[Any] | None = None,
    ) -> list[Any]:
        return self._rows.column(of_text, of_special, pad or [None], index)
