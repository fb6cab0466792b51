"""Turns the usual chains of decoders into tables, with which the native engine streams."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tokcli.engine import spec as steps
from tokcli.engine.compiler.decoders import (
    BYTE_TOKEN,
    SPACED,
    TokenStep,
    apply,
    encoded,
    overlaid,
    spellings,
    unspelt,
)
from tokcli.engine.spec import SPACE_MARK, Decoder, Kind, Spec
from tokcli.engine.spec.value import Value


class Tables(Value):
    surfaces: list[bytes | None]  # what each token reads as in the middle of a text
    skipped: list[int]  # what `skip_special` leaves out
    edges: dict[str, Any]  # the rest, as the arguments of `decoding.Decoding`


def tabulate(spec: Spec) -> Tables:
    special = [token.id for token in spec.added if token.special]
    match spec.model, spec.decoders:
        case steps.RankBpe(tokens), _:
            added = {token.id: token.text.encode() for token in spec.added}
            return Tables(overlaid(list(tokens), added), special, {})
        case steps.ScoreBpe() | steps.PieceUnigram() as model, [
            steps.SentencePieceDecoder() as step
        ]:
            return _tabulate_pieces(spellings(spec), model.kinds, step, special)
    return _tabulate_chain(spellings(spec), list(spec.decoders or [SPACED]), special)


def _tabulate_pieces(
    tokens: list[str | None],
    kinds: Sequence[Kind],
    step: steps.SentencePieceDecoder,
    special: list[int],
) -> Tables:
    surfaces = [
        None if token is None else token.replace(SPACE_MARK, " ").encode() for token in tokens
    ]
    unk = kinds.index(Kind.UNKNOWN) if Kind.UNKNOWN in kinds else None
    fixed = {
        id: bytes.fromhex(str(tokens[id])[3:5])
        for id, kind in enumerate(kinds)
        if kind == Kind.BYTE
    }
    if unk is not None:
        fixed[unk] = step.unk_surface.encode()
    edges: dict[str, Any] = {"broken": "bytes"}
    if step.add_dummy_prefix or step.remove_extra_whitespaces:
        spaced = {
            id: token.encode() for id, token in enumerate(tokens) if token and token[0] == " "
        }
        edges |= {"first": fixed | spaced, "first_repeats": step.remove_extra_whitespaces}
    return Tables(overlaid(surfaces, fixed), [id for id in special if id != unk], edges)


def _tabulate_chain(tokens: list[str | None], chain: list[Decoder], special: list[int]) -> Tables:
    """Streams steps on single tokens, then bytes, then a join, then a strip of the start."""
    singly: list[TokenStep] = []
    while chain and isinstance(step := chain[0], TokenStep):
        singly.append(step)
        del chain[0]
    has_bytes = chain[:1] == [steps.ByteFallback()]
    join, *rest = chain[has_bytes:] or [steps.Fuse()]
    as_bytes = unspelt if join == steps.ByteLevelDecoder() else encoded

    def surface(token: str, is_first: bool = False, is_last: bool = False) -> bytes:
        for step in singly:
            token = apply(step, token, is_first, is_last)
        byte = BYTE_TOKEN.fullmatch(token) if has_bytes else None
        return bytes.fromhex(byte[1]) if byte else as_bytes(token)

    surfaces = [None if token is None else surface(token) for token in tokens]
    edges: dict[str, Any] = {"broken": "runs"} if has_bytes else {}
    for edge, kinds, usual in (
        ("first", (steps.MetaspaceDecoder, steps.WordPieceDecoder), bytes.removeprefix),
        ("last", (steps.EndOfWordDecoder,), bytes.removesuffix),
    ):
        if any(isinstance(step, kinds) for step in singly):
            edges[edge] = {
                id: there
                for id, (token, middle) in enumerate(zip(tokens, surfaces, strict=True))
                if token is not None and middle is not None
                if (there := surface(token, edge == "first", edge == "last")) != usual(middle, b" ")
            }
    match [step for step in rest if step != steps.Fuse()]:
        case [steps.StripDecoder(character, count, 0)] if character.isascii():
            edges["strip"] = (character.encode(), count)
        case [_, *_]:
            edges["streams"] = False
    joins = join == steps.Fuse() or (join == steps.ByteLevelDecoder() and not has_bytes)
    if not joins or edges.keys() >= {"first", "last"}:
        edges["streams"] = False
    return Tables(surfaces, special, edges)
