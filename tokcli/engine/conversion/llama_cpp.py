"""Where llama.cpp gives a tokenizer's own IDs, and with which of its pre-tokenizers."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import regex

from tokcli.engine import spec as s
from tokcli.engine.conversion.caveats import Caveats
from tokcli.engine.conversion.to_json import to_json
from tokcli.engine.conversion.verify import try_encode
from tokcli.engine.errors import Message, Option
from tokcli.engine.formats.gguf.patterns import DIGIT, DIGITS
from tokcli.engine.formats.gguf.pre_tokenizers import PRE_TOKENIZERS
from tokcli.engine.formats.gguf.reader import NO_WORD_LIMIT
from tokcli.engine.runtime.base import BaseTokenizer
from tokcli.engine.spec.describe import describe_step, step_names
from tokcli.engine.spec.patterns import PATTERNS, pattern_name, split_by
from tokcli.engine.util.byte_level import from_byte_level

# A token of whitespace that goes on after its last line break, perhaps with part of a character.
_ENDS_INDENTED = regex.compile(r"\s*[\r\n](?:[^\S\r\n]|\ufffd)+")
# It strips every kind of mark, and keeps only the first letter of a Korean syllable.
_STRIP_MARKS = (s.Replace(s.Pattern("[\\p{M}\u1161-\u11c2]", "tokenizers"), ""),)
_RETRAIN = Message("Train with {}.", Option("split", "gpt2"))


class PreTokenizerMatch(NamedTuple):
    """`name` is the exact pre-tokenizer. If it is None, `reason` says why in whole sentences."""

    name: str | None
    reason: str | None
    nearest: str


def match_pre_tokenizer(spec: s.Spec) -> PreTokenizerMatch:
    """The value of `tokenizer.ggml.pre` with which llama.cpp runs a byte-level BPE exactly."""
    model = spec.model
    if not is_byte_level_bpe(spec):
        return _inexact("default", "llama.cpp has pre-tokenizers only for byte-level BPE.")
    splits = _splits(spec)
    if splits == (split_by(PATTERNS["cl100k"]),):
        # It differs from Llama 3's pattern only in keeping a text's last whitespace together.
        splits = (split_by(PATTERNS["llama3"]),)
        if token := _indented_token(model):
            reason = f"llama.cpp cuts {token!r} at the end of a text, and this has a token for it."
            return _inexact("llama-bpe", Message("{} {}", reason, _RETRAIN))

    named = {
        name: known
        for name, known in PRE_TOKENIZERS.items()
        if known.splits == splits and known.alphabet == "bytes"
        if known.normalizers in ((), spec.normalizers)
    }
    if not named:
        steps = ", then ".join(map(describe_step, splits)) or "none"
        shown = steps if len(steps) <= 60 else f"{steps:.59}…"
        reason = f"llama.cpp has no pre-tokenizer for this tokenizer's split: {shown}."
        return _inexact("gpt-2", Message("{} {}", reason, _RETRAIN))

    ignores = not isinstance(model, s.MergeBpe) or model.ignore_merges
    name = min(named, key=lambda name: named[name].ignore_merges != ignores)
    if difference := named[name].difference:
        reason = f"llama.cpp's {name} pre-tokenizer only approximates this split: it {difference}."
        return _inexact(name, Message("{} {}", reason, _RETRAIN))
    if named[name].normalizers != spec.normalizers:
        steps = step_names(spec.normalizers)
        return _inexact(name, f"llama.cpp changes no text, and this tokenizer applies {steps}.")
    if named[name].ignore_merges != ignores and (token := _needs_whole_lookup(spec)):
        verb = "does not take" if ignores else "takes"
        return _inexact(
            name,
            f"No merges make the token {token!r}, and llama.cpp's {name} pre-tokenizer {verb} "
            "such a token whole (ignore_merges).",
        )
    return PreTokenizerMatch(name, None, name)


def is_byte_level_bpe(spec: s.Spec) -> bool:
    if isinstance(spec.model, s.MergeBpe):
        return any(isinstance(step, s.ByteLevel) for step in spec.pre_tokenizers)
    return isinstance(spec.model, s.RankBpe)


def _inexact(nearest: str, reason: str) -> PreTokenizerMatch:
    return PreTokenizerMatch(None, reason, nearest)


def _splits(spec: s.Spec) -> tuple[s.PreTokenizer, ...]:
    """The pre-tokenizers, spelt as the table of names spells them."""
    steps: list[s.PreTokenizer] = []
    for step in spec.pre_tokenizers:
        match step:
            case s.ByteLevel(False, use_regex) if step is spec.pre_tokenizers[-1]:
                steps += [split_by(PATTERNS["gpt2"])] if use_regex else []
            case s.Digits(individual):
                steps.append(split_by(DIGIT if individual else DIGITS))
            case s.Split(pattern, "isolated") | s.Split(pattern, "removed", True) if (
                name := pattern_name(pattern)
            ):
                steps.append(split_by(PATTERNS[name]))
            case _:
                steps.append(step)
    return tuple(steps)


def _indented_token(model: s.Model) -> str | None:
    for token in filter(None, model.tokens):
        data = token if isinstance(token, bytes) else from_byte_level(str(token)) or b""
        if _ENDS_INDENTED.fullmatch(text := data.decode(errors="replace")):
            return text
    return None


def _needs_whole_lookup(spec: s.Spec) -> str | None:
    """A token whose text has other IDs if pre-tokens are looked up whole than if they are not."""
    if not isinstance(model := spec.model, s.MergeBpe):
        return _needs_whole_lookup(to_json(BaseTokenizer.from_spec(spec), Caveats()))
    by_merges, by_lookup = (
        BaseTokenizer.from_spec(replace(spec, model=replace(model, ignore_merges=ignores)))
        for ignores in (False, True)
    )
    for id in by_merges.engine.unreachable():
        text = by_merges.vocabulary.bytes(id)
        if try_encode(by_merges, text, True) != try_encode(by_lookup, text, True):
            return text.decode(errors="replace")
    return None


def as_llama_cpp_runs(read: BaseTokenizer) -> BaseTokenizer:
    """A GGUF file's tokenizer, changed where tokcli follows the maker and llama.cpp does not."""
    spec, model = read.spec, read.spec.model
    if isinstance(model, s.WordPiece):
        stripping = _STRIP_MARKS if spec.normalizers == (s.BertNormalizer(),) else ()
        model = replace(model, max_word_chars=NO_WORD_LIMIT)
        spec = replace(spec, normalizers=(*spec.normalizers, *stripping), model=model)
    elif isinstance(model, s.PieceUnigram):
        spec = _unigram_in_64_bits(read)
    for known in PRE_TOKENIZERS.values():
        if known.approximation and known.splits == spec.pre_tokenizers[:-1]:
            spec = replace(spec, pre_tokenizers=(*known.approximation, spec.pre_tokenizers[-1]))
    return read if spec is read.spec else read.from_spec(spec, read.name)


def _unigram_in_64_bits(read: BaseTokenizer) -> s.Spec:
    """llama.cpp adds scores as `tokenizers` does, and keeps a space mark that ends the text."""
    normalizer = read.spec.normalizers[-1]
    assert isinstance(normalizer, s.SentencePieceNormalizer)
    steps: list[s.Normalizer] = [s.SentencePieceNormalizer(normalizer.charmap, False, False, False)]
    if normalizer.remove_extra_whitespaces:
        steps.append(s.Replace(s.Pattern(r"\A +| +\z| +(?= )", "tokenizers"), ""))
    if normalizer.add_dummy_prefix:
        steps.append(s.Prepend(" "))
    return replace(to_json(read, Caveats()), normalizers=(*steps, s.MARK_SPACES))
