"""What a `Spec` from any file must satisfy, so that running it is bounded and well defined."""

from __future__ import annotations

from collections.abc import Iterable

from tokcli.engine import spec as s
from tokcli.engine.compiler.pipeline import build_pipeline
from tokcli.engine.errors import Message, TokcliError
from tokcli.engine.formats import limits
from tokcli.engine.formats.limits import Malformed, check_count


def validate(spec: s.Spec) -> None:
    _check_steps(spec)
    _check_tokens(spec)
    try:
        build_pipeline(
            [t for t in spec.added if t.normalized], spec.normalizers, spec.pre_tokenizers
        )
    except TokcliError as error:
        raise Malformed(Message.of(error)) from None


def _check_steps(spec: s.Spec) -> None:
    check_count(len(spec.pre_tokenizers), limits.MAX_PRE_TOKENIZERS, "pre-tokenizers")
    steps = (*spec.normalizers, *spec.pre_tokenizers, *spec.decoders)
    marking = sum(
        isinstance(one, s.ByteLevel | s.ByteLevelNormalizer | s.Metaspace) for one in steps
    )
    check_count(marking, limits.MAX_MARKER_STEPS, "ByteLevel and Metaspace steps")
    for step in steps:
        match step:
            case (
                s.Replace(content=text) | s.Prepend(text) | s.SentencePieceDecoder(unk_surface=text)
            ):
                _check_inserts([text])
            case s.Precompiled(charmap) | s.SentencePieceNormalizer(charmap):
                _check_inserts(_replacements(charmap))


def _check_inserts(texts: Iterable[str]) -> None:
    check_count(max(map(len, texts)), limits.MAX_INSERT_CHARS, "characters in one replacement")


def _replacements(charmap: bytes) -> list[str]:
    """A character map is the size of its trie, the trie, and texts that each end with a NUL."""
    try:
        return charmap[4 + int.from_bytes(charmap[:4], "little") :].decode().split("\0")
    except UnicodeDecodeError:
        raise Malformed("its precompiled character map is damaged. Fetch it again.") from None


def _check_tokens(spec: s.Spec) -> None:
    model = spec.model
    check_count(len(spec.added), limits.MAX_ADDED_TOKENS, "added tokens")
    tried = [token.text for token in spec.added]
    if isinstance(model, s.Unigram | s.PieceUnigram | s.ScoreBpe | s.WordPiece):
        tried += filter(None, model.tokens)
    check_count(max(map(len, tried), default=0), limits.MAX_TOKEN_CHARS, "characters in one token")
    scores = model.scores if isinstance(model, s.Unigram | s.PieceUnigram) else ()
    if max(map(abs, scores), default=0) > limits.MAX_SCORE:
        raise Malformed(f"a score is beyond ±{limits.MAX_SCORE:g}, which is no log probability.")

    named = {*spec.post.prefix, *spec.post.suffix, *spec.roles.values()}
    for id in sorted(named.difference(token.id for token in spec.added)):
        if id >= len(model.tokens) or model.tokens[id] is None:
            raise Malformed(f"its post-processor or a role names ID {id}, which no token has.")
