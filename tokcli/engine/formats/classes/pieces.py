"""How transformers turns a SentencePiece model into a pipeline of `tokenizers`."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from tokcli.engine import spec as s
from tokcli.engine.formats.classes.families import regex
from tokcli.engine.formats.classes.recipe import Recipe
from tokcli.engine.formats.classes.settings import Settings

PieceModel = s.ScoreBpe | s.PieceUnigram


def pieces_of_kinds(model: PieceModel, *kinds: s.Kind) -> dict[int, str]:
    return {id: model.tokens[id] for id, kind in enumerate(model.kinds) if kind in kinds}


def _halves(token: str, pieces: Collection[str]) -> Iterator[tuple[str, str]]:
    for cut in range(1, len(token)):
        if token[:cut] in pieces and token[cut:] in pieces:
            yield token[:cut], token[cut:]


def derived_merges(ranked: Sequence[str], tokens: Sequence[str]) -> tuple[tuple[int, int], ...]:
    """Every way to join two of the `ranked` pieces into a third, in the order of the third."""
    ids = {token: id for id, token in enumerate(tokens)}
    pieces = set(ranked)
    return tuple(
        (ids[left], ids[right]) for token in ranked for left, right in _halves(token, pieces)
    )


def generic_tokenizer(file: s.Spec, settings: Settings) -> s.Spec:
    """What a class with no pipeline of its own makes of the model, with no added tokens yet."""
    model, rules = file.model, file.normalizers[0]
    assert isinstance(model, PieceModel)
    assert isinstance(rules, s.SentencePieceNormalizer)
    has_bytes, unk = s.Kind.BYTE in model.kinds, model.kinds.index(s.Kind.UNKNOWN)
    if isinstance(model, s.ScoreBpe):
        model = replace(model, tokens=_renamed(model.tokens, settings.listed))
    user_defined = list(pieces_of_kinds(model, s.Kind.USER_DEFINED).values())

    converted: s.Model = s.Unigram(model.tokens, model.scores, unk, has_bytes)
    if isinstance(model, s.ScoreBpe):
        best_first = sorted(pieces_of_kinds(model, s.Kind.NORMAL), key=lambda id: -model.scores[id])
        merges = derived_merges([model.tokens[id] for id in best_first], model.tokens)
        converted = s.MergeBpe(model.tokens, merges, unk, True, has_bytes, bool(user_defined))
    steps = _steps(rules, user_defined, has_bytes, settings)
    return s.Spec(
        normalizers=steps.normalizers,
        pre_tokenizers=steps.pre_tokenizers,
        model=converted,
        decoders=steps.decoders,
    )


def _renamed(tokens: tuple[str, ...], listed: Sequence[s.AddedToken]) -> tuple[str, ...]:
    """A config may give a placeholder's ID to a token of its own."""
    known = set(tokens)
    names = {token.id: token.text for token in listed if token.text and token.text not in known}
    return tuple(names.get(id, token) for id, token in enumerate(tokens))


def _steps(
    rules: s.SentencePieceNormalizer, user_defined: list[str], has_bytes: bool, settings: Settings
) -> Recipe:
    normalizers: list[s.Normalizer] = [s.Precompiled(rules.charmap)] if rules.charmap else []
    pre_tokenizers: list[s.PreTokenizer] = []
    decoders: list[s.Decoder] = [s.UNMARK_SPACES]
    if rules.remove_extra_whitespaces:
        normalizers += [s.Replace(regex(r"\A +| +\z"), ""), s.Replace(regex(" {2,}"), " ")]
    if rules.escape_whitespaces:
        normalizers.append(s.MARK_SPACES)
    if has_bytes:
        decoders.append(s.ByteFallback())
    decoders.append(s.Fuse())
    if rules.add_dummy_prefix:
        named = [token for _, token in settings.named()]
        if not settings.stated.get("legacy", True):
            pre_tokenizers.append(s.Metaspace(prepend="first", split=False))
        elif any(token.normalized for token in (*named, *(settings.extra or ()))):
            normalizers.append(s.Replace(regex(rf"\A{s.SPACE_MARK}"), s.SPACE_MARK * 2))
            pre_tokenizers.append(s.Metaspace(split=False))
        else:  # this equals the two steps above, and it has safe cuts
            normalizers.append(s.Prepend(s.SPACE_MARK))
        decoders.append(s.StripDecoder(" ", 1))
    if user_defined:
        longest_first = sorted(user_defined, key=len, reverse=True)
        pre_tokenizers.append(s.Split(regex("|".join(map(re.escape, longest_first)))))
    return Recipe(
        normalizers=tuple(normalizers),
        pre_tokenizers=tuple(pre_tokenizers),
        decoders=tuple(decoders),
    )
