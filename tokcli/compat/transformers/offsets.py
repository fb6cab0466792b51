"""Offsets as `tokenizers` gives them, even where they are wrong.

Its offsets slip after some characters that are dropped, and ours do not. So the stock backend takes
the texts that have such a character, and our engine takes the others of the same batch.
"""

from __future__ import annotations

from array import array
from base64 import b64decode
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers.normalizers import Precompiled

from tokcli.compat.transformers.pipeline import Pipeline, thread_count
from tokcli.compat.transformers.template import PostProcessor
from tokcli.compat.transformers.truncation import Window
from tokcli.compat.transformers.unsupported import Unsupported
from tokcli.engine.util.buffers import u32_view
from tokcli.engine.util.threads import ordered_map

_GROUP_CHARACTERS = 1 << 17  # that one thread takes at a time
_SIMPLE_NORMALIZERS = {
    *("NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents"),
    *("BertNormalizer", "Nmt", "Precompiled", "Prepend", "Strip"),
}
_REWRITING = ("ByteLevel", "Metaspace")  # the pre-tokenizers that change text
_SPACE_RUNS = ({"Regex": r"\s+"}, {"Regex": " {2,}"})

_Tokens = tuple[bytes, bytes]  # the IDs of one text and their offsets, as 32-bit integers


class Located(NamedTuple):
    """The tokens of all texts. An item of the offsets is a token's 32-bit start and end."""

    ids: array[int]
    ends: list[int]
    offsets: array[int]
    leading_offsets: array[int]  # those that a token has when it starts a row's text

    def of_window(self, window: Window) -> array[int]:
        start, end, _overflows = window
        return self.leading_offsets[start : min(start + 1, end)] + self.offsets[start + 1 : end]


class OffsetFinder:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        kind, snapshot = pipeline.tokenizer.model, pipeline.snapshot
        with snapshot.borrow() as stock:
            self._is_supported = _aligns_as_stock(
                pipeline.normalizers, pipeline.pre_tokenizers
            ) and not _has_odd_byte_tokens(kind, stock.model, snapshot.source)
        self._is_bpe = kind == "bpe"
        self._stripping = {id for id, one in snapshot.added.items() if one.lstrip or one.rstrip}
        self._character_maps = [
            Precompiled(b64decode(step["precompiled_charsmap"]))
            for step in pipeline.normalizers
            if step["type"] == "Precompiled"
        ]
        self._kept: set[str] = set()  # characters that no map drops

    def locate(self, texts: Sequence[str], post: PostProcessor) -> Located:
        if not self._is_supported:
            raise Unsupported("offsets under this pipeline")
        ids, ends, offsets = array("I"), [], array("Q")
        for text_ids, text_offsets in self._find_all(texts):
            ids.frombytes(text_ids)
            offsets.frombytes(text_offsets)
            ends.append(len(ids))
        if not post.trims:
            return Located(ids, ends, offsets, offsets)
        spans = np.frombuffer(offsets, np.uint32).reshape(-1, 2)
        return Located(ids, ends, *self._trimmed(ids, spans, post.keeps_prefix_space))

    def _find_all(self, texts: Sequence[str]) -> Iterable[_Tokens]:
        size = max(1, _GROUP_CHARACTERS * len(texts) // (sum(map(len, texts)) or 1))
        if size >= len(texts):
            return self._find(texts)
        groups = [texts[start : start + size] for start in range(0, len(texts), size)]
        threads = thread_count()
        return chain.from_iterable(ordered_map(self._find, groups, threads, lambda _: threads == 1))

    def _find(self, texts: Sequence[str]) -> list[_Tokens]:
        found = list(map(self._by_engine, texts))
        left = [text for text, tokens in zip(texts, found, strict=True) if tokens is None]
        by_stock = iter(self._by_stock(left) if left else ())
        return [tokens or next(by_stock) for tokens in found]

    def _by_engine(self, text: str) -> _Tokens | None:
        """None where stock's offsets would differ."""
        engine, data = self._pipeline.tokenizer.engine, str.encode(text)
        if self._character_maps and self._map_drops_some(text):
            return None
        if self._is_bpe:
            encoded = engine.encode_block(data, allow_special=True)
            if encoded.unknown or encoded.dropped:
                return None
        ids, offsets, _words = engine.align(data, True)
        if self._stripping and not self._stripping.isdisjoint(u32_view(ids)):
            return None
        return ids, offsets

    def _by_stock(self, texts: list[str]) -> list[_Tokens]:
        with self._pipeline.snapshot.borrow() as stock:
            return [
                (array("I", one.ids).tobytes(), array("I", chain(*one.offsets)).tobytes())
                for one in stock.encode_batch(texts)
            ]

    def _map_drops_some(self, text: str) -> bool:
        if self._kept.issuperset(text):
            return False
        for character in set(text) - self._kept:
            if not all(step.normalize_str(character) for step in self._character_maps):
                return True
            self._kept.add(character)
        return False

    def _trimmed(
        self, ids: array[int], spans: NDArray[np.uint32], keeps_prefix_space: bool
    ) -> tuple[array[int], array[int]]:
        """Moves offsets past each token's spaces. A text's first token may keep a single one."""
        if not self._pipeline.spelled_as_text.isdisjoint(ids):
            raise Unsupported("trimmed offsets of a token that takes the spaces beside it")
        before, after = self._spaces[np.frombuffer(ids, np.uint32)].T
        start, end = spans.T.astype(np.int64)

        def trim(before: NDArray[np.int64]) -> array[int]:
            first = np.minimum(start + before, end)
            last = np.where(end >= after, np.maximum(end - after, first), end)
            return _packed(np.stack([first, last], axis=1))

        if not keeps_prefix_space:
            trimmed = trim(before)
            return trimmed, trimmed
        is_single = before == 1
        return trim(np.where(is_single & (start == 0), 0, before)), trim(
            np.where(is_single, 0, before)
        )

    @cached_property
    def _spaces(self) -> NDArray[np.int64]:
        """For each ID, how many spaces its token starts and ends with."""
        # Unicode's white space, which is narrower than Python's, and the byte-level space.
        spaces = "Ġ\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000"
        spaces += "".join(map(chr, range(0x2000, 0x200B)))
        with self._pipeline.snapshot.borrow() as stock:
            tokens = [
                stock.id_to_token(id) or "" for id in range(self._pipeline.tokenizer.max_id + 1)
            ]
        lengths = [(len(t), len(t.lstrip(spaces)), len(t.rstrip(spaces))) for t in tokens]
        table = np.array(lengths, np.int64)
        return table[:, :1] - table[:, 1:]


def _aligns_as_stock(normalizers: list[dict[str, Any]], splits: list[dict[str, Any]]) -> bool:
    """Whether our engine traces each character to the same source under these steps."""
    later_steps = (normalizers + splits)[1:]
    return (
        all(map(_is_simple, normalizers))
        and sum(step["type"] in _REWRITING for step in splits) <= 1
        # Alignments decide the IDs there, so the engine keeps those of `spans`.
        and not any(step.get("prepend_scheme") == "first" for step in later_steps)
    )


def _is_simple(normalizer: dict[str, Any]) -> bool:
    if normalizer["type"] != "Replace":
        return normalizer["type"] in _SIMPLE_NORMALIZERS
    pattern = normalizer["pattern"]
    is_one = pattern in _SPACE_RUNS or len(pattern.get("String", "")) == 1
    return is_one and len(normalizer["content"]) == 1


def _has_odd_byte_tokens(kind: str, model: Any, source: bytes) -> bool:
    """Stock gives byte tokens other offsets under Unigram, and when they spell an affix."""
    if kind == "bpe":
        has_affix = model.continuing_subword_prefix or model.end_of_word_suffix
        return bool(model.byte_fallback and has_affix)
    return kind == "unigram" and b'"byte_fallback":true' in source  # the model has no getter


def _packed(spans: NDArray[Any]) -> array[int]:
    return array("Q", spans.astype(np.uint32, copy=False).tobytes())
