"""The nearest Spec that tokenizer.json can hold."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

from tokcli.engine import spec as s
from tokcli.engine.conversion.caveats import Caveats, check_score_ties
from tokcli.engine.conversion.dialects import literal, to_dialect
from tokcli.engine.runtime.base import BaseTokenizer
from tokcli.engine.spec import SPACE_MARK, Kind
from tokcli.engine.spec.patterns import pattern_name, split_by
from tokcli.engine.spec.scores import UNREACHABLE_SCORE
from tokcli.engine.util.byte_level import to_byte_level

SentencePieceModel = s.ScoreBpe | s.PieceUnigram
Step = TypeVar("Step")


def to_json(source: BaseTokenizer, caveats: Caveats) -> s.Spec:
    spec = source.spec
    if unmatched := next((token for token in spec.added if not token.typeable), None):
        caveats.notes.append(
            f"`tokenizers` reads text such as {unmatched.text} as a control token, "
            "which the source's library never does."
        )
    # Of two spellings for one ID, tokenizer.json can keep one.
    added = {token.id: replace(token, typeable=True) for token in spec.added}
    spec = replace(spec, added=tuple(added.values()))
    if isinstance(spec.model, s.RankBpe):
        return _from_tiktoken(spec, spec.model, source)
    if isinstance(spec.model, SentencePieceModel):
        return _from_sentencepiece(spec, spec.model, source, caveats)
    return replace(  # version 2.0 of tokenizer.json can hold patterns in tiktoken's dialect
        spec,
        normalizers=tuple(map(_in_own_dialect, spec.normalizers)),
        pre_tokenizers=tuple(map(_in_own_dialect, spec.pre_tokenizers)),
        decoders=tuple(map(_in_own_dialect, spec.decoders)),
    )


def _in_own_dialect(step: Step) -> Step:
    if isinstance(step, s.Split | s.Replace) and step.pattern.dialect == "tiktoken":
        text = to_dialect(step.pattern, "tokenizers")
        return replace(step, pattern=s.Pattern(text, "tokenizers"))
    return step


def _from_tiktoken(spec: s.Spec, model: s.RankBpe, source: BaseTokenizer) -> s.Spec:
    tokens = tuple(to_byte_level(token) if token else None for token in model.tokens)
    merges = tuple((left, right) for left, right, _ in source.engine.merges())
    splits = (
        _translated_split(step) if isinstance(step, s.Split) else step
        for step in spec.pre_tokenizers
    )
    return replace(
        spec,
        pre_tokenizers=(*splits, s.ByteLevel(use_regex=False)),
        model=s.MergeBpe(tokens, merges, ignore_merges=True),
        decoders=(s.ByteLevelDecoder(),),
    )


def _translated_split(split: s.Split) -> s.Split:
    pattern = s.Pattern(to_dialect(split.pattern, "tokenizers"), "tokenizers")
    leaves_no_gaps = pattern_name(split.pattern) is not None
    return s.Split(pattern) if leaves_no_gaps else replace(split, pattern=pattern)


def _from_sentencepiece(
    spec: s.Spec, model: SentencePieceModel, source: BaseTokenizer, caveats: Caveats
) -> s.Spec:
    normalizer = next(
        step for step in spec.normalizers if isinstance(step, s.SentencePieceNormalizer)
    )
    if normalizer.whitespace_as_suffix:
        caveats.blockers.append("tokenizer.json cannot put the space mark at the end of a text.")
    if normalizer.charmap:
        caveats.likely_text_causes.append(
            "`tokenizers` applies SentencePiece's character map one grapheme at a time, "
            "and drops what follows the first match in it."
        )
    falls_back = Kind.BYTE in model.kinds
    decoders: list[s.Decoder] = [s.UNMARK_SPACES]
    decoders += [s.ByteFallback(), s.Fuse()] if falls_back else [s.Fuse()]
    if normalizer.add_dummy_prefix:
        decoders.append(s.StripDecoder(" ", start=1))
    spec = replace(spec, normalizers=tuple(_normalizers(normalizer)), decoders=tuple(decoders))
    if isinstance(model, s.ScoreBpe):
        return _with_merges(spec, model, source, caveats)

    check_score_ties(model.scores, caveats)
    scores = tuple(map(_unigram_score, model.tokens, model.scores, model.kinds))
    spans_words = any(SPACE_MARK in token[1:] for token in model.tokens)
    by_word = normalizer.escape_whitespaces and not spans_words
    return replace(
        spec,
        pre_tokenizers=(s.Metaspace(prepend="never"),) if by_word else (),
        model=s.Unigram(model.tokens, scores, source.unk_id, falls_back),
    )


def _unigram_score(token: str, score: float, kind: Kind) -> float:
    if kind is Kind.USER_DEFINED:
        return 0.1 * (len(token.encode()) - 1)
    return UNREACHABLE_SCORE if kind in (Kind.BYTE, Kind.UNUSED) else score


def _normalizers(normalizer: s.SentencePieceNormalizer) -> Iterator[s.Normalizer]:
    space = SPACE_MARK if normalizer.escape_whitespaces else " "
    if normalizer.charmap:
        yield s.Precompiled(normalizer.charmap)
    if normalizer.remove_extra_whitespaces:
        yield s.Replace(s.Pattern(r"\A +", "tokenizers"), "")
        yield s.Replace(s.Pattern(" {2,}", "tokenizers"), " ")
    if normalizer.add_dummy_prefix:
        yield s.Prepend(space)
    if normalizer.escape_whitespaces:
        yield s.Replace(s.Pattern(" ", "literal"), space)
    if normalizer.remove_extra_whitespaces:
        yield s.Replace(s.Pattern(rf"{space}+\z", "tokenizers"), "")


def _with_merges(
    spec: s.Spec, model: s.ScoreBpe, source: BaseTokenizer, caveats: Caveats
) -> s.Spec:
    tokens = model.tokens
    merges = source.engine.merges()
    listed = [merge for merge in merges if max(merge) < len(tokens)]
    if len(listed) < len(merges):
        caveats.blockers.append(
            "A piece is made of a character that is no piece, as no merge can be."
        )
    # On equal scores SentencePiece merges the leftmost pair, so put longer left pieces first.
    listed.sort(key=lambda merge: (-model.scores[merge[2]], -len(tokens[merge[0]])))
    caveats.likely_causes.append(
        "Pieces of equal score join from the left, and merges in a fixed order."
    )

    # User-defined pieces cannot be added tokens, since the text after each would get a space mark.
    # So a split isolates them, and `ignore_merges` looks each up whole. That would also find a
    # byte token in the text "<0x41>", so a second split breaks such text after its "<".
    user_defined = [
        t for t, kind in zip(tokens, model.kinds, strict=True) if kind is Kind.USER_DEFINED
    ]
    patterns = (
        ["|".join(map(literal, sorted(user_defined, key=len, reverse=True)))]
        if user_defined
        else []
    )
    if user_defined and Kind.BYTE in model.kinds:
        patterns.append(r"\A<(?=0x[0-9A-F]{2}>\z)")
    return replace(
        spec,
        pre_tokenizers=tuple(split_by(text) for text in patterns),
        model=s.MergeBpe(
            tokens,
            tuple((left, right) for left, right, _ in listed),
            source.unk_id,
            fuse_unk=True,
            byte_fallback=Kind.BYTE in model.kinds,
            ignore_merges=bool(user_defined),
        ),
    )
