"""Where a tokenizer loses text or wastes IDs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from tokcli.engine import spec as s
from tokcli.engine.errors import TokcliError
from tokcli.engine.runtime.encoding import encode_documents
from tokcli.engine.spec.byte_fallback import BYTE_TOKENS
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.util.byte_level import to_byte_level

_NEVER_IN_UTF8 = {0xC0, 0xC1, *range(0xF5, 0x100)}
# Each is a text that one kind of normalization changes.
_PROBES = {
    "case": "Hello",
    "accents": "café",
    "combining marks": "cafe\u0301",
    "compatibility forms": "ﬁx²",
    "runs of spaces": "a  b",
    "outer spaces": " a ",
    "line ends": "a\nb",
    "tabs": "a\tb",
    "spaces at punctuation": "a,b .",
    "control characters": "a\x01b",
    f"the {s.SPACE_MARK} character": f"a{s.SPACE_MARK}b",
}


@dataclass(frozen=True)
class Diagnostic:
    """One finding. `count` is the number of bytes, tokens or probes that it is about."""

    kind: Literal["missing_bytes", "unknown_text", "unreachable_tokens", "lossy_normalization"]
    message: str
    count: int | None = None
    examples: tuple[str, ...] = ()


def diagnose(tokenizer: Tokenizer) -> tuple[Diagnostic, ...]:
    return (*_coverage(tokenizer), *_unreachable(tokenizer), *_normalization(tokenizer))


def _missing_bytes(tokenizer: Tokenizer) -> list[int] | None:
    """The bytes without a token, or None if the model does not work on bytes."""
    model = tokenizer.spec.model
    tokens = set(model.tokens)
    if isinstance(model, s.RankBpe):
        return [byte for byte in range(256) if bytes([byte]) not in tokens]
    if isinstance(model, s.ScoreBpe | s.PieceUnigram):
        return [] if s.Kind.BYTE in model.kinds else None
    if isinstance(model, s.WordPiece | s.WordLevel):
        return None
    if tokenizer.vocabulary.is_byte_level:
        return [byte for byte in range(256) if to_byte_level(bytes([byte])) not in tokens]
    if not model.byte_fallback:
        return None
    return [
        byte
        for byte in range(256)
        if BYTE_TOKENS[byte] not in tokens and not (byte < 0x80 and chr(byte) in tokens)
    ]


def _coverage(tokenizer: Tokenizer) -> Iterator[Diagnostic]:
    if tokenizer.unk_id is not None:
        outcome = f"becomes {tokenizer.vocabulary.piece(tokenizer.unk_id)}"
    else:
        outcome = "is dropped" if tokenizer.model == "bpe" else "is an error"
    missing = _missing_bytes(tokenizer)
    if missing is None:
        yield Diagnostic("unknown_text", f"No byte tokens: text outside the vocabulary {outcome}.")
    elif missing:
        in_text = len(set(missing) - _NEVER_IN_UTF8)
        effect = f"{in_text} can occur in UTF-8, and such input {outcome}"
        yield Diagnostic(
            "missing_bytes",
            f"No token for {len(missing)} of the 256 bytes: "
            f"{effect if in_text else 'none occurs in UTF-8'}.",
            len(missing),
            tuple(f"0x{byte:02X}" for byte in missing),
        )


def _unreachable(tokenizer: Tokenizer) -> Iterator[Diagnostic]:
    added = {token.id for token in tokenizer.spec.added}
    if ids := [id for id in tokenizer.engine.unreachable() if id not in added]:
        yield Diagnostic(
            "unreachable_tokens",
            f"Unreachable: the model never gives {len(ids):,} of its tokens for their own text.",
            len(ids),
            tuple(f"{id} {tokenizer.vocabulary.piece(id)}" for id in ids),
        )


def _normalization(tokenizer: Tokenizer) -> Iterator[Diagnostic]:
    """Round-trips each probe. One with unknown text is left out, since `_coverage` reports that."""
    lost = {}
    for what, text in _PROBES.items():
        try:
            encoding = encode_documents(tokenizer.engine, text.encode())
        except TokcliError:  # it has no unknown token to give
            continue
        if not encoding.losses:
            decoded = tokenizer.decode(encoding.ids.tolist())
            if decoded != text:
                lost[what] = f"{_quoted(text)} → {_quoted(decoded)}"
    if lost:
        message = f"Lossy: decoding does not restore {', '.join(lost)}."
        yield Diagnostic("lossy_normalization", message, len(lost), tuple(lost.values()))


def _quoted(text: str) -> str:
    return repr(text).replace("\u0301", r"\u0301")  # or it would look like the composed letter
