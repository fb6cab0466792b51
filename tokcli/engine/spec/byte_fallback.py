"""What becomes of text that a vocabulary has no token for."""

from __future__ import annotations

from collections.abc import Mapping

BYTE_TOKENS = tuple(f"<0x{byte:02X}>" for byte in range(256))


def byte_tokens(text: str, ids: Mapping[str, int]) -> list[int]:
    """The IDs of the byte tokens of `text`, or none if the vocabulary lacks one of them."""
    tokens = [BYTE_TOKENS[byte] for byte in text.encode(errors="surrogateescape")]
    return [ids[token] for token in tokens] if all(token in ids for token in tokens) else []


def fuse_unknown(ids: list[int], unk: int | None) -> list[int]:
    """Makes one unknown token of each run of them."""
    return [id for at, id in enumerate(ids) if id != unk or at == 0 or ids[at - 1] != unk]
