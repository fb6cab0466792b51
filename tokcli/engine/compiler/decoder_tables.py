"""Turns the usual chains of decoders into tables, with which the native engine streams."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tokcli.engine import spec as steps
from tokcli.engine.compiler.decoders import (
    BYTE_TOKEN,
    SPACED,
    TokenStep,
    apply_step,
    byte_level_bytes,
    decoder_inputs,
    encoded,
    with_overrides,
)
from tokcli.engine.spec import SPACE_MARK, Decoder, Kind, Spec
from tokcli.engine.spec.value import Value


class DecodeTables(Value):
    texts: list[bytes | None]  # what each token reads as in the middle of a text
    skipped: list[int]  # what `skip_special` leaves out
    config: dict[str, Any]  # the rest, as the arguments of `decoding.Decoding`


def build_decode_tables(spec: Spec) -> DecodeTables:
    special = [token.id for token in spec.added if token.special]
    match spec.model, spec.decoders:
        case steps.RankBpe(tokens), _:
            added = {token.id: token.text.encode() for token in spec.added}
            return DecodeTables(with_overrides(list(tokens), added), special, {})
        case steps.ScoreBpe() | steps.PieceUnigram() as model, [
            steps.SentencePieceDecoder() as step
        ]:
            return _tabulate_pieces(decoder_inputs(spec), model.kinds, step, special)
    return _tabulate_chain(decoder_inputs(spec), list(spec.decoders or [SPACED]), special)


def _tabulate_pieces(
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
    config: dict[str, Any] = {"broken": "bytes"}
    if step.add_dummy_prefix or step.remove_extra_whitespaces:
        spaced = {
            id: token.encode() for id, token in enumerate(tokens) if token and token[0] == " "
        }
        config |= {"first": fixed | spaced, "first_repeats": step.remove_extra_whitespaces}
    return DecodeTables(with_overrides(texts, fixed), [id for id in special if id != unk], config)


def _tabulate_chain(
    tokens: list[str | None], chain: list[Decoder], special: list[int]
) -> DecodeTables:
    """Streams steps on single tokens, then bytes, then a join, then a strip of the start."""
    singly: list[TokenStep] = []
    while chain and isinstance(step := chain[0], TokenStep):
        singly.append(step)
        del chain[0]
    has_bytes = chain[:1] == [steps.ByteFallback()]
    join, *rest = chain[has_bytes:] or [steps.Fuse()]
    as_bytes = byte_level_bytes if join == steps.ByteLevelDecoder() else encoded

    def text_of(token: str, is_first: bool = False, is_last: bool = False) -> bytes:
        for step in singly:
            token = apply_step(step, token, is_first, is_last)
        byte = BYTE_TOKEN.fullmatch(token) if has_bytes else None
        return bytes.fromhex(byte[1]) if byte else as_bytes(token)

    texts = [None if token is None else text_of(token) for token in tokens]
    config: dict[str, Any] = {"broken": "runs"} if has_bytes else {}
    for edge, kinds, usual in (
        ("first", (steps.MetaspaceDecoder, steps.WordPieceDecoder), bytes.removeprefix),
        ("last", (steps.EndOfWordDecoder,), bytes.removesuffix),
    ):
        if any(isinstance(step, kinds) for step in singly):
            config[edge] = {
                id: there
                for id, (token, middle) in enumerate(zip(tokens, texts, strict=True))
                if token is not None and middle is not None
                if (there := text_of(token, edge == "first", edge == "last")) != usual(middle, b" ")
            }
    match [step for step in rest if step != steps.Fuse()]:
        case [steps.StripDecoder(character, count, 0)] if character.isascii():
            config["strip"] = (character.encode(), count)
        case [_, *_]:
            config["streams"] = False
    joins = join == steps.Fuse() or (join == steps.ByteLevelDecoder() and not has_bytes)
    if not joins or config.keys() >= {"first", "last"}:
        config["streams"] = False
    return DecodeTables(texts, special, config)
