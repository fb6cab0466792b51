"""The nearest Spec that a GGUF file can hold, and that llama.cpp can run."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace

from tokcli.engine import spec as s
from tokcli.engine.conversion.caveats import Caveats, check_added_tokens, without_rules
from tokcli.engine.conversion.llama_cpp import is_byte_level_bpe, match_pre_tokenizer
from tokcli.engine.conversion.to_json import to_json
from tokcli.engine.conversion.to_sentencepiece import to_sentencepiece
from tokcli.engine.errors import Message, Option, TokcliError
from tokcli.engine.formats.gguf.pre_tokenizers import PRE_TOKENIZERS
from tokcli.engine.formats.gguf.reader import read_gguf
from tokcli.engine.formats.gguf.vocabulary import PHI3_UNSTRIPPED
from tokcli.engine.formats.limits import Malformed
from tokcli.engine.formats.validation import validate
from tokcli.engine.runtime.base import BaseTokenizer
from tokcli.engine.spec import SPACE_MARK, Kind
from tokcli.engine.spec.scores import UNREACHABLE_SCORE
from tokcli.engine.util.byte_level import to_byte_level

# llama.cpp makes a control token of any token with such a text, whatever the file says.
_CONTROL_TEXTS = ("</s>", "<eos>", "<EOT>", "[EOS]", "[PAD]", "<PAD>", "<|endoftext|>")
_UTF8_BYTES = (*range(0xC0), *range(0xC2, 0xF5))


def to_gguf(source: BaseTokenizer, caveats: Caveats) -> s.Spec:
    model = source.spec.model
    if is_byte_level_bpe(source.spec):
        spec = _byte_level(source, caveats)
    elif isinstance(model, s.WordPiece):
        spec = _wordpiece(source.spec, model, caveats)
    elif isinstance(model, s.MergeBpe) and source.spec.normalizers == (s.MARK_SPACES,):
        spec = _like_gemma(model, caveats)
    else:
        spec = _sentencepiece(source, caveats)
    if isinstance(spec.model, s.MergeBpe) and not spec.model.merges:
        raise TokcliError(f"{source.name} has no merges, and llama.cpp loads no BPE without any.")
    spec = _with_added_tokens(spec, source.spec, caveats)
    return _with_roles(spec, source.spec, caveats)


def read_back_gguf(data: bytes, name: str) -> s.Spec:
    """As `formats.read` does, which for GGUF needs the file to be on disk."""
    try:
        validate(spec := read_gguf(data))
    except Malformed as error:
        raise TokcliError(Message("{} would not load: {}", name, error)) from None
    return spec


def _byte_level(source: BaseTokenizer, caveats: Caveats) -> s.Spec:
    model = to_json(source, Caveats()).model
    assert isinstance(model, s.MergeBpe)
    match = match_pre_tokenizer(source.spec)
    if match.reason:
        caveats.blockers.append(match.reason)
    caveats.exceptions += missing_bytes(model)
    pre = PRE_TOKENIZERS[match.nearest]
    return s.Spec(
        normalizers=pre.normalizers,
        pre_tokenizers=(*pre.splits, s.ByteLevel(use_regex=False)),
        model=s.MergeBpe(model.tokens, _merges(model, caveats), ignore_merges=pre.ignore_merges),
    )


def missing_bytes(model: s.Model) -> Iterator[str]:
    """Says so if a byte that UTF-8 uses has no token. The model is a byte-level BPE."""
    known = set(model.tokens)
    for byte in _UTF8_BYTES:
        if not {bytes([byte]), to_byte_level(bytes([byte]))} & known:
            yield (
                f"Bytes such as 0x{byte:02X} have no token and are dropped, and llama.cpp makes no "
                "merge across such a gap."
            )
            return


def _like_gemma(model: s.MergeBpe, caveats: Caveats) -> s.Spec:
    """BPE over characters, with no space mark before a text."""
    caveats.likely_causes.append("llama.cpp splits such a model's text at line breaks alone.")
    if not model.byte_fallback:
        caveats.blockers.append(_needs_byte_fallback("drops"))
    pre = PRE_TOKENIZERS["gemma4"]
    return s.Spec(
        normalizers=pre.normalizers,
        pre_tokenizers=pre.splits,
        model=s.MergeBpe(model.tokens, _merges(model, caveats), byte_fallback=True),
    )


def _merges(model: s.MergeBpe, caveats: Caveats) -> tuple[tuple[int, int], ...]:
    if model.continuing_prefix or model.end_of_word:
        caveats.blockers.append("llama.cpp's BPE marks neither the end nor the rest of a word.")
    # GGUF spells a merge as two tokens with a space between them, and joins them as they are.
    known = set(model.tokens)
    return tuple(
        (left, right)
        for left, right in model.merges
        if (joined := f"{model.tokens[left]}{model.tokens[right]}") in known and " " not in joined
    )


def _needs_byte_fallback(verb: str) -> Message:
    return Message(
        "llama.cpp {} a character that has no token, unless there are byte tokens. Train with {}.",
        verb,
        Option("byte_fallback", True),
    )


def _wordpiece(spec: s.Spec, model: s.WordPiece, caveats: Caveats) -> s.Spec:
    bert = next((step for step in spec.normalizers if isinstance(step, s.BertNormalizer)), None)
    lowercase = s.Lowercase() in spec.normalizers or bool(bert and bert.lowercase)
    strips = s.StripAccents() in spec.normalizers or bool(bert and bert.strip_accents)
    if strips:
        caveats.blockers.append(
            "llama.cpp strips accents otherwise than BERT does, which changes Hindi and Korean."
        )
    else:
        caveats.blockers.append(
            "llama.cpp's WordPiece has a normalizer of its own, and builds such as 9222 always "
            "lowercase and strip accents."
        )
    return s.Spec(
        normalizers=(s.BertNormalizer(strip_accents=strips, lowercase=lowercase),),
        pre_tokenizers=(s.BertSplit(),),
        model=model,
    )


def _sentencepiece(source: BaseTokenizer, caveats: Caveats) -> s.Spec:
    """llama.cpp's `llama` and `t5` models are SentencePiece's BPE and Unigram, less some rules."""
    if (plain := tuple(map(without_rules, source.spec.added))) != source.spec.added:
        source = source.from_spec(replace(source.spec, added=plain))
    # Its notes are about the `sentencepiece` library, so they are left out.
    spec = to_sentencepiece(source, replace(caveats, notes=[]))
    model, normalizer = spec.model, spec.normalizers[0]
    assert isinstance(model, s.ScoreBpe | s.PieceUnigram)
    assert isinstance(normalizer, s.SentencePieceNormalizer)
    if isinstance(model, s.ScoreBpe):
        _check_bpe(model, normalizer, caveats)
    else:
        _check_unigram(model, normalizer, caveats)
    if normalizer.whitespace_as_suffix or not normalizer.escape_whitespaces:
        caveats.blockers.append(
            Message(
                "llama.cpp runs such a model only with a {} before each word. Train with {}.",
                SPACE_MARK,
                Option("split", "sentencepiece"),
            )
        )

    # llama.cpp finds user-defined pieces in the text as it is, and may choose unused ones.
    tokens, scores = list(model.tokens), list(model.scores)
    for id, kind in enumerate(model.kinds):
        if kind is Kind.USER_DEFINED:
            tokens[id] = tokens[id].replace(SPACE_MARK, " ")
        elif kind is Kind.UNUSED and isinstance(model, s.PieceUnigram):
            scores[id] = UNREACHABLE_SCORE
    for token in plain:
        tokens[token.id] = token.text
    if Kind.USER_DEFINED in model.kinds:
        cause = "llama.cpp starts a new text, with its own space mark, after a user-defined piece."
        caveats.likely_text_causes.insert(0, cause)
        if normalizer.add_dummy_prefix:
            caveats.exceptions.append(cause)
    return replace(spec, model=replace(model, tokens=tuple(tokens), scores=tuple(scores)))


def _check_bpe(model: s.ScoreBpe, normalizer: s.SentencePieceNormalizer, caveats: Caveats) -> None:
    if Kind.BYTE not in model.kinds:
        caveats.blockers.append(_needs_byte_fallback("fails on"))
    if normalizer.charmap or normalizer.remove_extra_whitespaces:
        caveats.blockers.append("llama.cpp's BPE has no character map, and collapses no spaces.")
    pieces = set(model.tokens)
    for token, kind in zip(model.tokens, model.kinds, strict=True):
        cuts = range(1, len(token)) if kind is Kind.UNUSED else ()
        if any(token[:at] in pieces and token[at:] in pieces for at in cuts):
            caveats.blockers.append(f"llama.cpp would give the unused piece {token!r}.")
            return


def _check_unigram(
    model: s.PieceUnigram, normalizer: s.SentencePieceNormalizer, caveats: Caveats
) -> None:
    if Kind.BYTE in model.kinds:
        caveats.blockers.append(
            Message(
                "llama.cpp's Unigram has no byte fallback. Train with {}.",
                Option("byte_fallback", False),
            )
        )
    caveats.likely_causes.insert(0, "Two cuts score almost alike, and llama.cpp takes the other.")
    caveats.exceptions.append("A word with two cuts of almost equal score may get the other one.")
    if normalizer.add_dummy_prefix and not normalizer.remove_extra_whitespaces:
        caveats.exceptions.append("A text of only spaces gets one space mark fewer in llama.cpp.")


def _with_added_tokens(spec: s.Spec, source: s.Spec, caveats: Caveats) -> s.Spec:
    """llama.cpp strips the space beside added tokens only as it does for RoBERTa and Phi-3."""
    texts = {token.text for token in source.added}
    strips_mask = spec.pre_tokenizers[:-1] == PRE_TOKENIZERS["roberta-bpe"].splits
    is_phi3 = {*PHI3_UNSTRIPPED, "</s>"} <= texts and all(
        token.rstrip != (token.text in PHI3_UNSTRIPPED) for token in source.added
    )
    added = [
        replace(
            without_rules(token),
            lstrip=token.lstrip and token.text == "<mask>" and strips_mask,
            rstrip=token.rstrip and is_phi3,
        )
        for token in source.added
    ]
    changed = tuple(old for old, new in zip(source.added, added, strict=True) if old != new)
    check_added_tokens(replace(source, added=changed), "llama.cpp", caveats)

    unmatched = [token.text for token in added if not token.typeable]
    unmatched += [
        text for text in _CONTROL_TEXTS if text in spec.model.tokens and text not in texts
    ]
    if "<|tool_response>" in texts:  # by which it knows Gemma 4, whose </s> is an HTML tag
        unmatched = [text for text in unmatched if text != "</s>"]
    if unmatched:
        caveats.notes.append(
            f"Where it parses special tokens, llama.cpp reads {unmatched[0]} in a text as one, "
            "which the source's library never does."
        )
    if overlap := _overlap(texts):
        caveats.likely_causes.insert(0, overlap)
        caveats.exceptions.append(overlap)
    return replace(spec, added=tuple(added))


def _overlap(texts: set[str]) -> str | None:
    """Says so if one added token can end inside a longer one, which llama.cpp looks for first."""
    ordered, firsts = sorted(texts), {text[:1] for text in texts}
    longest: dict[str, str] = {}  # of the tokens that start with the key
    for text in sorted(ordered, key=len):
        for start in (at for at in range(1, len(text)) if text[at] in firsts):
            if (end := text[start:]) not in longest:
                low, high = bisect_left(ordered, end), bisect_left(ordered, end + "\U0010ffff")
                if low == high:
                    continue
                longest[end] = max(reversed(ordered[low:high]), key=len)
            other = longest[end]
            if len(other) > len(text) and not other.startswith(text):
                joined = text[:start] + other
                return f"In {joined!r}, llama.cpp finds the longer added token, not the first."
    return None


def _with_roles(spec: s.Spec, source: s.Spec, caveats: Caveats) -> s.Spec:
    """llama.cpp can put only BOS before a text and EOS after it, or SEP in WordPiece."""
    roles = {**source.roles, **spec.roles}
    post = s.PostProcessor(source.post.prefix[:1], source.post.suffix[-1:])
    ends = {"bos": post.prefix, "eos": post.suffix}
    if isinstance(spec.model, s.WordPiece):
        ends = {"bos": post.prefix, "cls": post.prefix, "sep": post.suffix}
        if spec.model.unk is not None:
            roles["unk"] = spec.model.unk
    roles |= {role: ids[0] for role, ids in ends.items() if ids}
    if (post.prefix, post.suffix) != (source.post.prefix, source.post.suffix):
        caveats.blockers.append("llama.cpp puts at most one token before a text, and one after it.")
    return replace(spec, post=post, roles=roles, chat_templates=source.chat_templates)
