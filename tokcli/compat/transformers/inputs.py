"""Flattens the shapes of input that a tokenizer takes into one list of strings."""

from __future__ import annotations

from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple

from tokcli.compat.transformers.unsupported import Unsupported

_LISTS = {list, tuple}


class Inputs(NamedTuple):
    """A call's texts. A sample is one sequence, or the two of a pair, which follow each other."""

    texts: list[str]  # each sequence, or each word of each
    word_ends: list[int] | None  # for pre-split words, where each sequence ends in `texts`
    is_pair: bool
    is_batched: bool

    def for_backend(self) -> list[Any]:
        """The samples, as `encode_batch` of `tokenizers` takes them."""
        sequences: list[Any] = self.texts
        if ends := self.word_ends:
            sequences = [self.texts[start:end] for start, end in pairwise([0, *ends])]
        return (
            list(zip(sequences[::2], sequences[1::2], strict=True)) if self.is_pair else sequences
        )


def read_inputs(text: Any, pair: Any, is_split: bool) -> Inputs:
    """Copies the lists, since details may be computed after the caller has changed them."""
    if pair is None and not is_split:  # the two usual shapes, which need few checks
        if type(text) is str:
            return Inputs([text], None, False, False)
        if type(text) is list and set(map(type, text)) == {str}:
            return Inputs(text.copy(), None, False, True)
    is_batched = type(text) in _LISTS and len(text) > 0
    if is_batched and is_split:
        is_batched = type(text[0]) in _LISTS
    if not is_batched:
        # transformers takes an empty pair for none, but only outside a batch.
        is_pair = pair is not None and not (type(pair) in (str, list, tuple) and not pair)
        sequences = [text, pair] if is_pair else [text]
    elif pair is not None:
        _expect(type(pair) in _LISTS and len(pair) == len(text))
        is_pair, sequences = True, list(chain.from_iterable(zip(text, pair, strict=True)))
    elif type(text[0]) in _LISTS and not is_split:
        _expect(all(type(sample) in _LISTS and len(sample) == 2 for sample in text))
        is_pair, sequences = True, list(chain.from_iterable(text))
    else:
        is_pair, sequences = False, list(text)
    word_ends = None
    if is_split:
        _expect(set(map(type, sequences)) <= _LISTS and all(sequences))
        word_ends = list(accumulate(map(len, sequences)))
        sequences = list(chain.from_iterable(sequences))
    _expect(all(issubclass(kind, str) for kind in set(map(type, sequences))))
    return Inputs(sequences, word_ends, is_pair, is_batched)


def _expect(is_usual: bool) -> None:
    if not is_usual:
        raise Unsupported("input that is empty, or is not strings, pairs or words")
