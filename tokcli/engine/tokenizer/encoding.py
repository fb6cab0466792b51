"""`Encoding`: the tokens of a text or a pair, with all that a model's input needs."""

from __future__ import annotations

import sys
from functools import cache

from tokcli import _native
from tokcli.engine.errors import counted
from tokcli.engine.util.buffers import u32_view

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, TypeVar

    import numpy as np
    from numpy.typing import NDArray

    from tokcli.engine.ids.padding import Side
    from tokcli.engine.runtime.base import BaseTokenizer
    from tokcli.engine.spec import Template

    Value = TypeVar("Value")
    # The IDs, (start, end) offsets and word IDs of some tokens, as buffers of u32.
    Aligned = tuple[bytes, bytes, bytes]
    # Neighbouring tokens of one kind: those buffers, their type ID, and their source, which is
    # 0 or 1 for a text of the pair, or _ADDED or _PADDING.
    Segment = tuple[Aligned, int, int]

_ADDED, _PADDING = -1, -2


def repeated_token(id: int, count: int = 1) -> Aligned:
    """Tokens that stand for no text."""
    return int(id).to_bytes(4, sys.byteorder) * count, bytes(8 * count), b""


@cache
def _array_makers() -> tuple[Callable[[bytes, Any], NDArray[np.uint32]], Any, Any]:
    """NumPy's `frombuffer`, and the dtypes of an ID and of a pair. NumPy is imported once."""
    import numpy as np

    return np.frombuffer, np.dtype(np.uint32), np.dtype((np.uint32, 2))


class Encoding:
    """What `Tokenizer.encoding` gives. Each attribute is a new list, with an item for each token.

    The names are those of `tokenizers`. A token that `add_special` or `pad` added has the offsets
    (0, 0), and None for its sequence and its word.

    >>> import tokcli
    >>> encoding = tokcli.load("bert").encoding("Who?", "Me", add_special=True)
    >>> encoding.tokens
    ['[CLS]', 'who', '?', '[SEP]', 'me', '[SEP]']
    >>> encoding.type_ids
    [0, 0, 0, 0, 1, 1]
    """

    __slots__ = ("_segments", "_tokenizer")

    def __init__(
        self,
        tokenizer: BaseTokenizer,
        template: Template,
        texts: Sequence[Aligned],
        add_special: bool,
        padding: tuple[Aligned, Side] | None = None,
    ) -> None:
        segments: list[Segment] = []
        for part, type_id in template:
            if isinstance(part, str):
                source = 0 if part == "A" else 1
                segments.append((texts[source], type_id, source))
            elif add_special:
                segments.append((repeated_token(part), type_id, _ADDED))
        if padding:
            tokens, side = padding
            segments.insert(0 if side == "left" else len(segments), (tokens, 0, _PADDING))
        self._tokenizer, self._segments = tokenizer, segments

    @property
    def ids(self) -> list[int]:
        """The token IDs."""
        return u32_view(self._joined(0)).tolist()

    @property
    def tokens(self) -> list[str]:
        """The tokens as the vocabulary spells them, such as "Ġfox" or "##ing"."""
        return list(map(self._tokenizer.vocabulary.piece, self.ids))

    @property
    def offsets(self) -> list[tuple[int, int]]:
        """Each token's start and end in the characters of its own text, as in `tokenizers`."""
        return _native.list_pairs(self._joined(1))

    @property
    def type_ids(self) -> list[int]:
        """What transformers calls `token_type_ids`, as the tokenizer's template sets them."""
        return self._by_segment(lambda type_id, _: type_id)

    @property
    def attention_mask(self) -> list[int]:
        """0 for padding, and 1 for all else."""
        return self._by_segment(lambda _, source: int(source != _PADDING))

    @property
    def special_tokens_mask(self) -> list[int]:
        """1 for what `add_special` or `pad` added, and 0 for the tokens of a text."""
        return self._by_segment(lambda _, source: int(source in (_ADDED, _PADDING)))

    @property
    def sequence_ids(self) -> list[int | None]:
        """0 for the tokens of the text, and 1 for those of its pair."""
        return self._by_segment(lambda _, source: None if source in (_ADDED, _PADDING) else source)

    @property
    def word_ids(self) -> list[int | None]:
        """The number of each token's word in its own text, as the pre-tokenizer splits that."""
        found: list[int | None] = []
        for (ids, _, words), _, _ in self._segments:
            found += u32_view(words).tolist() if words else [None] * (len(ids) // 4)
        return found

    @property
    def ids_array(self) -> NDArray[np.uint32]:
        """`ids` as a read-only NumPy array."""
        frombuffer, id_type, _ = _array_makers()
        return frombuffer(self._joined(0), id_type)

    @property
    def offsets_array(self) -> NDArray[np.uint32]:
        """`offsets` as a read-only NumPy array, with a row for each token."""
        frombuffer, _, pair_type = _array_makers()
        return frombuffer(self._joined(1), pair_type)

    def _joined(self, field: int) -> bytes:
        if len(self._segments) == 1:
            return self._segments[0][0][field]
        return b"".join([aligned[field] for aligned, _, _ in self._segments])

    def _by_segment(self, value: Callable[[int, int], Value]) -> list[Value]:
        values: list[Value] = []
        for (ids, _, _), type_id, source in self._segments:
            values += [value(type_id, source)] * (len(ids) // 4)
        return values

    def __len__(self) -> int:
        return sum(len(aligned[0]) for aligned, _, _ in self._segments) // 4

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Encoding):
            return NotImplemented
        names = "ids", "offsets", "type_ids", "attention_mask", "sequence_ids", "word_ids"
        return all(getattr(self, name) == getattr(other, name) for name in names)

    def __repr__(self) -> str:
        return f"<Encoding of {counted(len(self), 'token')}>"
