"""Turns the usual chains of decoders into tables, with which the native engine streams."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from tokcli import _native
from tokcli.engine import spec as steps
from tokcli.engine.compiler.decoders import (
    BYTE_TOKEN,
    JOIN_WITH_SPACES,
    TokenStep,
    apply_step,
    byte_level_bytes,
    decoder_inputs,
    with_overrides,
)
from tokcli.engine.spec import SPACE_MARK, Decoder, Kind, Spec, word_end
from tokcli.engine.util.buffers import as_bytes, u32_bytes

_CLIP_START = "<|startoftext|>"


class DecodeTables(NamedTuple):
    texts: list[bytes | None]  # what each ID decodes to in the middle of a text
    skipped: list[int]  # what `skip_special` leaves out
    config: dict[str, Any]  # how a document's ends differ, as the keywords of `_native.Decoder`


def build_decode_tables(spec: Spec) -> DecodeTables:
    special = [token.id for token in spec.added if token.special]
    match spec.model, spec.decoders:
        case steps.RankBpe(tokens), _:
            added = {token.id: token.text.encode() for token in spec.added}
            return DecodeTables(with_overrides(list(tokens), added), special, {})
        case steps.ScoreBpe() | steps.PieceUnigram() as model, [
            steps.SentencePieceDecoder() as step
        ]:
            return _sentencepiece_tables(decoder_inputs(spec), model.kinds, step, special)
        case steps.MergeBpe(end_of_word=word_end.MARKER), [steps.ByteLevelDecoder()] if any(
            token.text == _CLIP_START for token in spec.added
        ):
            # CLIP's file leaves its markers in the text, and the model's code makes them spaces.
            marked = _chain_tables(decoder_inputs(spec), [*spec.decoders], special).texts
            texts = [text and text.replace(word_end.MARKER.encode(), b" ") for text in marked]
            return DecodeTables(texts, special, {"last": _packed({})})
    return _chain_tables(decoder_inputs(spec), list(spec.decoders or [JOIN_WITH_SPACES]), special)


def _packed(texts: dict[int, bytes]) -> tuple[bytes, bytes]:
    """Each ID with the span of its text, and the texts. A large dict would slow a start."""
    entries, joined = [], bytearray()
    for id, text in sorted(texts.items()):
        entries += [id, len(joined), len(joined) + len(text)]
        joined += text
    return u32_bytes(entries), bytes(joined)


def _sentencepiece_tables(
    tokens: list[str | None],
    kinds: Sequence[Kind],
    step: steps.SentencePieceDecoder,
    special: list[int],
) -> DecodeTables:
    texts = [None if token is None else token.replace(SPACE_MARK, " ").encode() for token in tokens]
    unk = kinds.index(Kind.UNKNOWN) if Kind.UNKNOWN in kinds else None
    fixed = {
        id: bytes.fromhex(str(tokens[id])[3:5])
        for id, kind in enumerate(kinds)
        if kind == Kind.BYTE
    }
    if unk is not None:
        fixed[unk] = step.unk_surface.encode()
    config: dict[str, Any] = {"marks_bytes": True}
    if step.add_dummy_prefix or step.remove_extra_whitespaces:
        spaced = {
            id: token.encode() for id, token in enumerate(tokens) if token and token[0] == " "
        }
        config |= {"first": _packed(fixed | spaced), "first_repeats": step.remove_extra_whitespaces}
    return DecodeTables(with_overrides(texts, fixed), [id for id in special if id != unk], config)


def _chain_tables(
    tokens: list[str | None], chain: list[Decoder], special: list[int]
) -> DecodeTables:
    """Tables for a chain of decoders. It streams if it has this form, in which each is optional:

        steps on single tokens, ByteFallback, Fuse or ByteLevel, a Strip of the start

    Llama 2's is Replace("▁", " "), ByteFallback, Fuse, Strip(" ", 1). So "▁the" gets the text
    " the", "<0x0A>" gets a newline, and `config` says to strip one space from a document's start.
    """
    token_steps: list[TokenStep] = []
    while chain and isinstance(step := chain[0], TokenStep):
        token_steps.append(step)
        del chain[0]
    has_bytes = chain[:1] == [steps.ByteFallback()]
    if has_bytes:
        del chain[0]
    join, *rest = chain or [steps.Fuse()]
    to_bytes = byte_level_bytes if join == steps.ByteLevelDecoder() else as_bytes

    def rewritten(token: str, is_first: bool = False, is_last: bool = False) -> str:
        for step in token_steps:
            token = apply_step(step, token, is_first, is_last)
        return token

    def byte_ids(is_first: bool = False, is_last: bool = False) -> list[int]:
        return [
            id
            for id, token in enumerate(tokens)
            if token and "0x" in token and BYTE_TOKEN.fullmatch(rewritten(token, is_first, is_last))
        ]

    def text_of(token: str, is_first: bool = False, is_last: bool = False) -> bytes:
        token = rewritten(token, is_first, is_last)
        byte = BYTE_TOKEN.fullmatch(token) if has_bytes else None
        return bytes.fromhex(byte[1]) if byte else to_bytes(token)

    texts: list[bytes | None]
    if to_bytes is byte_level_bytes and not token_steps and not has_bytes:  # most are done at once
        pairs = zip(tokens, _native.from_byte_level(tokens), strict=True)
        texts = [None if token is None else text or text_of(token) for token, text in pairs]
    else:
        texts = [None if token is None else text_of(token) for token in tokens]
    config: dict[str, Any] = {"byte_ids": byte_ids()} if has_bytes else {}
    # The first and the last token usually just lose a space. Those that do otherwise are listed.
    for end, kinds, usual in (
        ("first", (steps.MetaspaceDecoder, steps.WordPieceDecoder), bytes.removeprefix),
        ("last", (steps.EndOfWordDecoder,), bytes.removesuffix),
    ):
        if any(isinstance(step, kinds) for step in token_steps):
            config[end] = _packed(
                {
                    id: at_end
                    for id, (token, middle) in enumerate(zip(tokens, texts, strict=True))
                    if token is not None and middle is not None
                    if (at_end := text_of(token, end == "first", end == "last"))
                    != usual(middle, b" ")
                }
            )
    match [step for step in rest if step != steps.Fuse()]:
        case [steps.StripDecoder(character, count, 0)] if character.isascii():
            config["strip"] = (ord(character), count)
        case [_, *_]:
            config["streams"] = False
    joins = join == steps.Fuse() or (join == steps.ByteLevelDecoder() and not has_bytes)
    bytes_vary = has_bytes and not byte_ids(True) == config["byte_ids"] == byte_ids(False, True)
    if not joins or bytes_vary or config.keys() >= {"first", "last"}:
        config["streams"] = False
    return DecodeTables(texts, special, config)
