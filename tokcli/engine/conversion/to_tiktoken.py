"""The nearest Spec that a tiktoken rank file can hold."""

from __future__ import annotations

from dataclasses import replace

from tokcli.engine import spec as s
from tokcli.engine.conversion.caveats import Caveats, check_added_tokens
from tokcli.engine.conversion.dialects import to_dialect
from tokcli.engine.conversion.token_bytes import token_bytes
from tokcli.engine.formats.tiktoken.reader import WHOLE_TEXT, rank_split
from tokcli.engine.runtime.base import BaseTokenizer
from tokcli.engine.spec.describe import step_names
from tokcli.engine.spec.patterns import PATTERNS, pattern_name


def to_tiktoken(source: BaseTokenizer, caveats: Caveats) -> s.Spec:
    spec = source.spec
    if source.model != "bpe":
        caveats.blockers.append(f"tiktoken runs only BPE, and this is a {source.model} model.")
    elif not source.vocabulary.is_byte_level:
        caveats.blockers.append("tiktoken merges bytes, and this BPE merges characters.")
    elif isinstance(spec.model, s.MergeBpe):
        merged_ids = list(dict.fromkeys(joined for _, _, joined in source.engine.merges()))
        if merged_ids != sorted(merged_ids):
            caveats.blockers.append("tiktoken merges in the order of IDs, and this BPE does not.")
    if spec.normalizers:
        caveats.blockers.append(
            f"tiktoken changes no text, and this tokenizer applies {step_names(spec.normalizers)}."
        )
    pattern = _pattern(spec.pre_tokenizers, caveats)
    check_added_tokens(spec, "tiktoken", caveats)
    if plain := next((token for token in spec.added if not token.special), None):
        caveats.likely_causes.append(
            f"Added tokens such as {plain.text!r} always match, and tiktoken's only when allowed."
        )
    if unmatched := next((token for token in spec.added if not token.typeable), None):
        caveats.notes.append(
            f"Where special tokens are allowed, tiktoken reads {unmatched.text} in a text as one, "
            "which the source's library never does."
        )
    caveats.likely_causes.append(
        "tiktoken takes any piece that is a token whole, whatever the merges."
    )
    return replace(
        spec,
        added=tuple(s.AddedToken(token.id, token.text) for token in spec.added),
        normalizers=(),
        pre_tokenizers=(rank_split(pattern),),
        model=s.RankBpe(_ranks(source, caveats)),
        decoders=(),
    )


def _ranks(source: BaseTokenizer, caveats: Caveats) -> tuple[bytes | None, ...]:
    # Of two tokens with the same bytes the later wins, so a real piece replaces a fallback byte.
    ids = {token: id for id, token in token_bytes(source).items() if token}
    missing = [byte for value in range(256) if (byte := bytes([value])) not in ids]
    if missing:
        caveats.blockers.append(
            f"tiktoken needs a token for every byte, so {len(missing)} would have to be added."
        )
    ids |= {byte: id for id, byte in enumerate(missing, source.max_id + 1)}
    tokens = {id: token for token, id in ids.items()}
    return tuple(map(tokens.get, range(max(tokens) + 1)))


def _pattern(pre_tokenizers: tuple[s.PreTokenizer, ...], caveats: Caveats) -> str:
    splits = tuple(step for step in pre_tokenizers if step != s.ByteLevel(use_regex=False))
    patterns = [_as_pattern(step) for step in splits]
    if None in patterns or len(patterns) > 1:
        spaced = any(isinstance(step, s.ByteLevel) and step.add_prefix_space for step in splits)
        caveats.blockers.append(
            "tiktoken cannot put a space before the text, as this tokenizer does."
            if spaced
            else f"tiktoken splits by one pattern, and this tokenizer by {step_names(splits)}."
        )
    default = PATTERNS["gpt2"] if splits else WHOLE_TEXT
    return next(filter(None, reversed(patterns)), default)


def _as_pattern(step: s.PreTokenizer) -> str | None:
    match step:
        case s.ByteLevel(add_prefix_space=False):
            return PATTERNS["gpt2"]
        case s.Split(pattern, "removed", True):
            return to_dialect(pattern, "tiktoken")
        case s.Split(pattern, "isolated"):
            text = to_dialect(pattern, "tiktoken")
            # tiktoken drops what no match covers, so the gaps must match too.
            return text if pattern_name(pattern) else rf"(?:{text})|(?:(?!{text})[\s\S])+"
    return None
