"""Offsets as `tokenizers` gives them.

Ours differ where text is removed, merged or expanded: when the accent after an "e" is stripped,
stock gives (0, 1) and we give (0, 2). So our engine takes the texts in which every character stays
one character, and the stock backend takes the others of the same batch.
"""

from __future__ import annotations

import re
import unicodedata
from array import array
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokcli.compat.transformers.pipeline import Pipeline, thread_count
from tokcli.compat.transformers.template import PostProcessor
from tokcli.compat.transformers.unsupported import Unsupported
from tokcli.engine.util.buffers import u32_view
from tokcli.engine.util.threads import ordered_map

_GROUP_CHARACTERS = 1 << 17  # that one thread takes at a time
# The normalizers that look at one character, or at one with its marks.
_BY_CHARACTER = {
    *("NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents"),
    *("BertNormalizer", "Nmt", "Precompiled"),
}
_REWRITING = ("ByteLevel", "Metaspace")  # the pre-tokenizers that change text
_SPACE_RUNS = ({"Regex": r"\s+"}, {"Regex": " {2,}"})
_TWO_SPACES = re.compile(r"\s\s")
# Characters that may join the one before them: marks, format characters and those not assigned
# in this Python's Unicode. Hangul's letters do too.
_JOINING_CATEGORIES = {"Mn", "Mc", "Me", "Cf", "Cn"}
_HANGUL_LETTERS = re.compile("[\u1100-\u11ff\ua960-\ua97f\ud7b0-\ud7ff]")


class Located(NamedTuple):
    """The tokens of all texts. An item of the offsets is a token's 32-bit start and end."""

    ids: array[int]
    ends: list[int]
    offsets: array[int]
    leading_offsets: array[int]  # those that a token has when it starts a row's text


class OffsetFinder:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        with pipeline.snapshot.borrow() as stock:
            self._normalizer, model = stock.normalizer, stock.model
        self._is_bpe = pipeline.tokenizer.model == "bpe"
        steps = [step for step in pipeline.pre_tokenizers if step["type"] in _REWRITING]
        self._adds_prefix = any(step.get("add_prefix_space", True) for step in steps)
        self._is_supported = (
            all(map(_keeps_length, pipeline.normalizers))
            and len(steps) <= 1
            and not _has_odd_byte_tokens(pipeline.tokenizer.model, model, pipeline.snapshot.source)
        )
        self._merges_spaces = any(
            step.get("pattern") in _SPACE_RUNS for step in pipeline.normalizers
        )
        self._joins_line_ends = any(step["type"] == "Precompiled" for step in pipeline.normalizers)
        self._plain: set[str] = set()
        self._not_plain: set[str] = set()

    def locate(self, texts: Sequence[str], post: PostProcessor) -> Located:
        if not self._is_supported:
            raise Unsupported("offsets under this pipeline")
        is_plain = list(map(self._is_plain, texts))
        if 2 * sum(is_plain) < len(texts):
            raise Unsupported("offsets of text whose length is changed by normalizing")
        size = max(1, _GROUP_CHARACTERS * len(texts) // (sum(map(len, texts)) or 1))
        groups = [texts[start : start + size] for start in range(0, len(texts), size)]
        threads = thread_count() if len(groups) > 1 else 1
        by_group = ordered_map(self._by_engine, groups, threads, lambda _: threads == 1)
        found = list(chain.from_iterable(by_group))
        redone = [at for at, tokens in enumerate(found) if not (tokens and is_plain[at])]
        if redone:
            with self._pipeline.snapshot.borrow() as stock:
                encodings = stock.encode_batch([texts[at] for at in redone])
            for at, encoding in zip(redone, encodings, strict=True):
                found[at] = tuple(
                    array("I", numbers).tobytes()
                    for numbers in (encoding.ids, chain(*encoding.offsets))
                )
        id_parts, offset_parts = zip(*found, strict=True)
        ids = array("I", b"".join(id_parts))
        ends = list(accumulate(len(part) // ids.itemsize for part in id_parts))
        spans = np.frombuffer(b"".join(offset_parts), np.uint32).reshape(-1, 2)
        if not post.trims:
            packed = _packed(spans)
            return Located(ids, ends, packed, packed)
        return Located(ids, ends, *self._trimmed(ids, spans, post.keeps_prefix_space))

    def _by_engine(self, texts: Sequence[str]) -> list[tuple[bytes, ...]]:
        """The IDs and offsets of each text, or nothing where stock's offsets would differ."""
        found: list[tuple[bytes, ...]] = []
        engine, stripping = self._pipeline.tokenizer.engine, self._stripping
        for text in texts:
            encoded, offsets = engine.spans(str.encode(text), "chars", allow_special=True)
            # Stock's BPE shifts the offsets that follow a character which has no token.
            is_shifted = self._is_bpe and (encoded.unknown or encoded.dropped)
            if is_shifted or (stripping and not stripping.isdisjoint(u32_view(encoded.ids))):
                found.append(())
                continue
            if self._adds_prefix:  # a lone prefix has an empty span, and stock's has one character
                spans = np.frombuffer(offsets, np.uint32).reshape(-1, 2).copy()
                np.maximum(spans[:, 1], spans[:, 0] + 1, out=spans[:, 1])
                offsets = spans.tobytes()
            found.append((encoded.ids, offsets))
        return found

    @cached_property
    def _stripping(self) -> frozenset[int]:
        added = self._pipeline.snapshot.added
        return frozenset(id for id, token in added.items() if token.lstrip or token.rstrip)

    def _is_plain(self, text: str) -> bool:
        if self._normalizer is None:
            return True
        if not self._plain.issuperset(text):
            for character in set(text) - self._plain - self._not_plain:
                (self._plain if self._stays_one(character) else self._not_plain).add(character)
            if not self._plain.issuperset(text):
                return False
        if self._joins_line_ends and "\r\n" in text:
            return False
        return not (self._merges_spaces and _TWO_SPACES.search(text))

    def _stays_one(self, character: str) -> bool:
        normalized = self._normalizer.normalize_str(character)
        if self._merges_spaces and normalized.isspace() and not character.isspace():
            return False
        if len(normalized) == 3 and normalized[::2] == "  ":  # BERT spaces Chinese characters out
            normalized = normalized[1] if self._pipeline.tokenizer.model == "wordpiece" else ""
        return len(normalized) == 1 and not any(
            unicodedata.category(one) in _JOINING_CATEGORIES or _HANGUL_LETTERS.match(one)
            for one in character + normalized
        )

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


def _keeps_length(step: dict[str, Any]) -> bool:
    if step["type"] != "Replace":
        return step["type"] in _BY_CHARACTER
    is_one = step["pattern"] in _SPACE_RUNS or len(step["pattern"].get("String", "")) == 1
    return is_one and len(step["content"]) == 1


def _has_odd_byte_tokens(kind: str, model: Any, source: bytes) -> bool:
    """Stock gives byte tokens other offsets under Unigram, and when they spell an affix."""
    if kind == "bpe":
        has_affix = model.continuing_subword_prefix or model.end_of_word_suffix
        return bool(model.byte_fallback and has_affix)
    return kind == "unigram" and b'"byte_fallback":true' in source  # the model has no getter


def _packed(spans: NDArray[Any]) -> array[int]:
    return array("Q", spans.astype(np.uint32, copy=False).tobytes())
