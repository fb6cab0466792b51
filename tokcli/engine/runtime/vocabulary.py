"""A tokenizer's tokens one by one. It reads only the image."""

from __future__ import annotations

from tokcli.engine.util.byte_level import from_byte_level, to_byte_level

TYPE_CHECKING = False
if TYPE_CHECKING:
    import builtins
    from collections.abc import Iterator
    from typing import Literal

    from tokcli._native import Engine

    TokenKind = Literal["normal", "special", "added", "unknown", "byte"]
else:
    TokenKind = str


class Vocabulary:
    """Iterates over the IDs in use. Its methods raise KeyError for any other.

    Nearly every piece is read by ID from the table that the native model matches with.
    `pack_vocabulary_metadata` gives the keyword arguments, which hold the rest.

    Args:
        model_size: The number of the model's IDs, gaps included.
        holds_bytes: The table has raw bytes, as b" are" for the piece "Ġare".
        pieces: Those that the table lacks: added tokens, and any that the model never matches.
        added: For each added token, whether it is special.
        has_byte_tokens: The model has byte fallback, so that a piece such as `<0x41>` is one byte.
        space_mark: What stands for a space in a piece, such as `▁`.
    """

    def __init__(
        self,
        engine: Engine,
        unk_id: int | None,
        *,
        model_size: int,
        holds_bytes: bool,
        pieces: dict[int, str],
        added: dict[int, bool],
        has_byte_tokens: bool,
        is_byte_level: bool,
        space_mark: str,
    ) -> None:
        self.is_byte_level = is_byte_level
        self.has_byte_tokens = has_byte_tokens
        self._model_token, self._model_id = engine.model_token, engine.model_id
        self._unk_id = unk_id
        self._model_size = model_size
        self._holds_bytes = holds_bytes
        self._pieces = pieces
        self._added = added
        self._space_mark = space_mark.encode()
        self._added_ids = {pieces[id]: id for id in added}
        self._other_ids = {piece: id for id, piece in pieces.items() if id not in added}

    def __iter__(self) -> Iterator[int]:
        return iter(sorted({*filter(self._model_token, range(self._model_size)), *self._pieces}))

    def __contains__(self, id: int) -> bool:
        return id in self._pieces or (0 <= id < self._model_size and bool(self._model_token(id)))

    def piece(self, id: int) -> str:
        """The vocabulary's own spelling, such as `Ġare`."""
        if id in self._pieces:
            return self._pieces[id]
        if not (0 <= id < self._model_size and (token := self._model_token(id))):
            raise KeyError(id)
        return to_byte_level(token) if self._holds_bytes else token.decode()

    def bytes(self, id: int) -> builtins.bytes:
        """The bytes that a token stands for. Markers such as `##` stay, and `▁` is a space."""
        piece = self.piece(id)
        if id in self._added:
            return piece.encode()
        if self.has_byte_tokens and _is_byte_token(piece):
            return bytes.fromhex(piece[3:5])
        data = (self.is_byte_level and from_byte_level(piece)) or piece.encode()
        return data.replace(self._space_mark, b" ")

    def text(self, id: int) -> str:
        r"""A token as readable text. Part of a character is in hex, such as `\xf0\x9f`."""
        return self.bytes(id).decode(errors="backslashreplace")

    def kind(self, id: int) -> TokenKind:
        """A "byte" token is a fallback byte, or holds only part of a character."""
        if id == self._unk_id:
            return "unknown"
        if id in self._added:
            return "special" if self._added[id] else "added"
        data = self.bytes(id)
        is_partial = data.decode(errors="ignore").encode() != data
        is_fallback = self.has_byte_tokens and _is_byte_token(self.piece(id))
        return "byte" if is_fallback or is_partial else "normal"

    def is_added(self, id: int) -> bool:
        return id in self._added

    def id_of(self, piece: str) -> int | None:
        """Undoes `piece`. Of two tokens that are spelled alike, an added one counts."""
        if (id := self._added_ids.get(piece)) is not None:
            return id
        token = (
            from_byte_level(piece) if self._holds_bytes else piece.encode(errors="surrogatepass")
        )
        id = self._model_id(token) if token else None
        is_current = id is not None and id < self._model_size and id not in self._pieces
        return id if is_current else self._other_ids.get(piece)

    def to_dict(self) -> dict[str, int]:
        return {self.piece(id): id for id in self} | self._added_ids


def _is_byte_token(piece: str) -> bool:
    """Whether it is like `<0x41>`. A regular expression would slow a start."""
    return (
        piece[:3] == "<0x" and piece[5:] == ">" and not piece[3:5].strip("0123456789ABCDEFabcdef")
    )
