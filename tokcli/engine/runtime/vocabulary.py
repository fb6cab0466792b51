"""A tokenizer's tokens one by one, for showing them to people."""

from __future__ import annotations

import builtins
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from tokcli.engine import spec as steps
from tokcli.engine.compiler.decoders import BYTE_TOKEN
from tokcli.engine.compiler.image import unk_id
from tokcli.engine.spec import SPACE_MARK, Spec
from tokcli.engine.util.byte_level import from_byte_level, to_byte_level

TokenKind = Literal["normal", "special", "added", "unknown", "byte"]


class Vocabulary:
    """Iterates over the IDs in use. Its methods raise KeyError for any other."""

    def __init__(self, spec: Spec) -> None:
        self._tokens = spec.model.tokens
        self._added = {token.id: token for token in spec.added}
        self._unk = unk_id(spec.model)
        pipeline = (*spec.normalizers, *spec.pre_tokenizers)
        spellers = (steps.ByteLevel, steps.ByteLevelNormalizer)
        self.is_byte_level = isinstance(spec.model, steps.RankBpe) or any(
            isinstance(step, spellers) for step in pipeline
        )
        self.has_byte_tokens = getattr(spec.model, "byte_fallback", False) or (
            steps.Kind.BYTE in getattr(spec.model, "kinds", ())
        )
        self._space_mark = next(filter(None, map(_space_mark, pipeline)), " ")

    def __iter__(self) -> Iterator[int]:
        own = (id for id, token in enumerate(self._tokens) if token is not None)
        return iter(sorted({*own, *self._added}))

    def __contains__(self, id: int) -> bool:
        return id in self._added or (0 <= id < len(self._tokens) and self._tokens[id] is not None)

    def piece(self, id: int) -> str:
        """The vocabulary's own spelling, such as `Ġare`."""
        if id in self._added:
            return self._added[id].text
        token = self._tokens[id] if 0 <= id < len(self._tokens) else None
        if token is None:
            raise KeyError(id)
        return token if isinstance(token, str) else to_byte_level(token)

    def bytes(self, id: int) -> builtins.bytes:
        """The bytes that a token stands for. Markers such as `##` stay, and `▁` is a space."""
        piece = self.piece(id)
        if id in self._added:
            return piece.encode()
        if self.has_byte_tokens and (byte := BYTE_TOKEN.fullmatch(piece)):
            return bytes.fromhex(byte[1])
        data = (self.is_byte_level and from_byte_level(piece)) or piece.encode()
        return data.replace(self._space_mark.encode(), b" ")

    def text(self, id: int) -> str:
        r"""A token as readable text. Part of a character is in hex, such as `\xf0\x9f`."""
        return self.bytes(id).decode(errors="backslashreplace")

    def kind(self, id: int) -> TokenKind:
        """A "byte" token is a fallback byte, or holds only part of a character."""
        if id == self._unk:
            return "unknown"
        if id in self._added:
            return "special" if self._added[id].special else "added"
        data = self.bytes(id)
        is_fallback = self.has_byte_tokens and BYTE_TOKEN.fullmatch(self.piece(id))
        is_partial = data.decode(errors="ignore").encode() != data
        return "byte" if is_fallback or is_partial else "normal"

    def id_of(self, piece: str) -> int | None:
        return self._ids.get(piece)

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {self.piece(id): id for id in self}


def _space_mark(step: object) -> str | None:
    match step:
        case steps.Metaspace(replacement):
            return replacement
        case steps.SentencePieceNormalizer(escape_whitespaces=True):
            return SPACE_MARK
        case steps.Replace(steps.Pattern(" "), content) if content == SPACE_MARK:
            return SPACE_MARK
    return None
