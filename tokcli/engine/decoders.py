"""What each decoder does, and the tables that let the usual chains of them stream natively.

Bytes that are no UTF-8 travel through here as Python's surrogate escapes.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Any, assert_never

from tokcli import _native
from tokcli.engine import spec as steps
from tokcli.engine.bytelevel import spell, unspell
from tokcli.engine.plan import matched_texts, pipeline
from tokcli.engine.spec import SPACE_MARK, Decoder, Kind, Spec

BYTE_TOKEN = re.compile(r"<0x([0-9A-Fa-f]{2})>")
_TIDIED = [(f" {mark}", mark) for mark in ".?!,"] + [
    (" ' ", "'"),
    (" n't", "n't"),
    (" 'm", "'m"),
    (" do not", " don't"),
    *[(f" '{ending}", f"'{ending}") for ending in ("s", "ve", "re")],
]
_SPACED = steps.WordPieceDecoder(prefix="\ud800", cleanup=False)  # no token has this prefix

TokenStep = (
    steps.MetaspaceDecoder
    | steps.WordPieceDecoder
    | steps.EndOfWordDecoder
    | steps.StripDecoder
    | steps.Replace
)


def run(chain: Sequence[Decoder], tokens: list[str], *, lossy: bool) -> str:
    """Decodes a whole document. `lossy` marks broken characters as `tokenizers` does."""
    for step in chain or [_SPACED]:
        match step:
            case steps.Fuse() | steps.SentencePieceDecoder():
                tokens = ["".join(tokens)]
            case steps.ByteLevelDecoder():
                data = b"".join(map(_unspelt, tokens))
                tokens = [data.decode(errors="replace" if lossy else "surrogateescape")]
            case steps.ByteFallback():
                tokens = list(_join_bytes(tokens, lossy))
            case steps.CtcDecoder(pad, delimiter, cleanup):
                tokens = [token.replace(pad, "") for token, _ in groupby(tokens)]
                if cleanup:
                    tokens = [_tidy(token).replace(delimiter, " ") for token in tokens]
                tokens = [token for token in tokens if token]
            case _:
                last = len(tokens) - 1
                tokens = [_one(step, token, at == 0, at == last) for at, token in enumerate(tokens)]
    return "".join(tokens)


def _one(step: TokenStep, token: str, is_first: bool, is_last: bool) -> str:
    match step:
        case steps.MetaspaceDecoder(mark, prepend):
            return token.replace(mark, "" if is_first and prepend != "never" else " ")
        case steps.WordPieceDecoder(prefix, cleanup):
            if not is_first:
                token = token[len(prefix) :] if token.startswith(prefix) else " " + token
            return _tidy(token) if cleanup else token
        case steps.EndOfWordDecoder(suffix):
            return token.replace(suffix, "" if is_last else " ")
        case steps.StripDecoder(character, start, stop):
            head = min(start, len(token) - len(token.lstrip(character)))
            return token[head : max(len(token) - stop, len(token.rstrip(character)))]
        case steps.Replace(pattern, content):
            if pattern.dialect == "literal":
                return token.replace(pattern.text, content)
            return _replacer(step).normalize(_encoded(token)).decode(errors="surrogateescape")
        case _:
            assert_never(step)


@lru_cache(maxsize=16)
def _replacer(step: steps.Replace) -> _native.Pipeline:
    return pipeline(normalizers=[step])


def _tidy(token: str) -> str:
    if token.lstrip(" ").isalnum():
        return token
    for loose, tidy in _TIDIED:
        token = token.replace(loose, tidy)
    return token


def _encoded(token: str) -> bytes:
    return token.encode(errors="surrogateescape")


def _unspelt(token: str) -> bytes:
    return unspell(token) or _encoded(token)


def _join_bytes(tokens: list[str], lossy: bool) -> Iterator[str]:
    for is_byte, group in groupby(tokens, lambda token: bool(BYTE_TOKEN.fullmatch(token))):
        if not is_byte:
            yield from group
            continue
        data = bytes.fromhex("".join(token[3:5] for token in group))
        text = data.decode(errors="surrogateescape")
        if lossy and text != data.decode(errors="replace"):
            yield from "\ufffd" * len(data)
        else:
            yield text


def spellings(spec: Spec) -> list[str | None]:
    """What the decoders are given for each ID."""
    model = spec.model
    if isinstance(model, steps.RankBpe):
        tokens = [None if token is None else spell(token) for token in model.tokens]
    else:
        tokens = list(model.tokens)
    texts = matched_texts(spec.added, spec.normalizers)
    is_byte_level = steps.ByteLevelDecoder() in spec.decoders or isinstance(model, steps.RankBpe)
    if is_byte_level and steps.ByteLevelNormalizer() not in spec.normalizers:
        # An added token is text and not a spelling of bytes, unless the model gives it too.
        unclear = {id: text for id, text in texts.items() if _unspelt(text) != text.encode()}
        given = _given_by_model(model) if unclear else set()
        texts |= {id: spell(text.encode()) for id, text in unclear.items() if text not in given}
    return _overlaid(tokens, texts)


def _given_by_model(model: steps.Model) -> set[Any]:
    if not isinstance(model, steps.MergeBpe):
        return set(model.tokens)
    joined = {f"{model.tokens[left]}{model.tokens[right]}" for left, right in model.merges}
    return joined | {token for token in model.tokens if token and len(token) == 1}


def _overlaid(tokens: list[Any], others: dict[int, Any]) -> list[Any]:
    tokens += [None] * (max(others, default=0) + 1 - len(tokens))
    for id, token in others.items():
        tokens[id] = token
    return tokens


@dataclass(frozen=True)
class Tables:
    surfaces: list[bytes | None]  # what each token reads as in the middle of a text
    skipped: list[int]  # what `skip_special` leaves out
    edges: dict[str, Any]  # the rest, as the arguments of `decoding.Decoding`


def tabulate(spec: Spec) -> Tables:
    special = [token.id for token in spec.added if token.special]
    match spec.model, spec.decoders:
        case steps.RankBpe(tokens), _:
            added = {token.id: token.text.encode() for token in spec.added}
            return Tables(_overlaid(list(tokens), added), special, {})
        case steps.ScoreBpe() | steps.PieceUnigram() as model, [
            steps.SentencePieceDecoder() as step
        ]:
            return _tabulate_pieces(spellings(spec), model.kinds, step, special)
    return _tabulate_chain(spellings(spec), list(spec.decoders or [_SPACED]), special)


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
    return Tables(_overlaid(surfaces, fixed), [id for id in special if id != unk], edges)


def _tabulate_chain(tokens: list[str | None], chain: list[Decoder], special: list[int]) -> Tables:
    """Streams steps on single tokens, then bytes, then a join, then a strip of the start."""
    singly: list[TokenStep] = []
    while chain and isinstance(step := chain[0], TokenStep):
        singly.append(step)
        del chain[0]
    has_bytes = chain[:1] == [steps.ByteFallback()]
    join, *rest = chain[has_bytes:] or [steps.Fuse()]
    as_bytes = _unspelt if join == steps.ByteLevelDecoder() else _encoded

    def surface(token: str, is_first: bool = False, is_last: bool = False) -> bytes:
        for step in singly:
            token = _one(step, token, is_first, is_last)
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
