"""What differs in version 2.0 of tokenizer.json, which `tokenizers` 1.0 writes and runs.

That version takes two steps of version 1.0 apart. Metaspace becomes a `piece_normalizer` and a
Split. ByteLevel becomes a `piece_normalizer`, a Split and the model's `byte_level`. They are joined
again here, so that a tokenizer has one `Spec`, and so one fingerprint, in both versions. Options
in which the two libraries differ are set only where they can change an ID.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from tokcli.engine import spec as s
from tokcli.engine.compiler.pipeline import matched_texts
from tokcli.engine.errors import Message, TokcliError
from tokcli.engine.formats.json_fields import Fields
from tokcli.engine.formats.limits import Malformed
from tokcli.engine.spec.patterns import PATTERNS

# The split that ByteLevel does itself. One that a file of version 1.0 spelled out has the other
# dialect.
_BYTE_LEVEL_SPLIT = s.Split(s.Pattern(PATTERNS["gpt2"], "tiktoken"))


def complete(spec: s.Spec, file: Fields) -> s.Spec:
    """Adds to `spec`, which holds what `file` has in common with version 1.0."""
    is_byte_level = file.child("model").get("byte_level", bool, False)
    if (is_byte_level or "piece_normalizer" in file) and any(
        isinstance(step, s.Metaspace | s.ByteLevel) for step in spec.pre_tokenizers
    ):
        raise Malformed(
            "pre_tokenizer has a Metaspace or ByteLevel of version 1.0, beside the "
            "piece_normalizer or byte_level that replaces it in version 2.0. Remove one of them."
        )
    if is_byte_level and isinstance(spec.model, s.MergeBpe):
        spec = _byte_level(spec, spec.model)
    if "piece_normalizer" in file:
        steps = _with_piece_normalizer(file.child("piece_normalizer"), spec)
        spec = replace(spec, pre_tokenizers=steps)
    try:
        texts = matched_texts(spec.added, spec.normalizers)
    except TokcliError as error:
        raise Malformed(Message.of(error)) from None
    raw = _matching([token for token in spec.added if not token.normalized], texts)
    normalized = _matching([token for token in spec.added if token.normalized], texts)
    return replace(spec, added=tuple(sorted([*raw, *normalized], key=lambda token: token.id)))


def _byte_level(spec: s.Spec, model: s.MergeBpe) -> s.Spec:
    """Such a model ignores the file's decoder, and its own byte fallback."""
    steps = spec.pre_tokenizers
    use_regex = steps[-1:] == (_BYTE_LEVEL_SPLIT,)
    if model.byte_fallback and any(token and token.startswith("<0x") for token in model.tokens):
        model = replace(model, byte_fallback=False)
    return replace(
        spec,
        pre_tokenizers=(*(steps[:-1] if use_regex else steps), s.ByteLevel(use_regex=use_regex)),
        model=model,
        decoders=(s.ByteLevelDecoder(),),
    )


def _with_piece_normalizer(step: Fields, spec: s.Spec) -> tuple[s.PreTokenizer, ...]:
    rest = spec.pre_tokenizers
    if step.choice("type", ("Metaspace", "PrefixSpace")) == "PrefixSpace":
        if len(rest) == 1 and isinstance(rest[0], s.ByteLevel):
            return (replace(rest[0], add_prefix_space=True),)
        return (s.Metaspace(" ", "always", split=False), *rest)
    mark = step.character("replacement")
    prepend = step.choice("prepend", ("always", "first", "never"))
    any_whitespace = step.choice("whitespace_match", ("only_space", "any_unicode")) != "only_space"
    split = rest[:1] == (s.Split(s.Pattern(mark, "literal"), "merged_with_next"),)
    if split:
        rest = rest[1:]
    if any_whitespace and split and prepend == "always":
        return (s.WhitespaceSplit(), s.Metaspace(mark), *rest)
    first_segment = prepend == "first" and not _keeps_start(spec)
    return (s.Metaspace(mark, prepend, split, any_whitespace, first_segment), *rest)


def _keeps_start(spec: s.Spec) -> bool:
    """Whether the first segment, and no other, starts with what became of the first character.

    Only then do the two versions mean the same by "first".
    """
    if spec.normalizers and any(token.normalized for token in spec.added):
        return False
    return all(
        isinstance(step, s.Lowercase | s.Prepend | s.ByteLevelNormalizer | s.UnicodeForm)
        or (isinstance(step, s.Strip) and not step.left)
        for step in spec.normalizers
    )


def _matching(tokens: list[s.AddedToken], texts: Mapping[int, str]) -> Iterator[s.AddedToken]:
    """Tokens that are searched for together, by their `texts`. Of equal ones the first wins."""
    starts = {texts[token.id][:length] for token in tokens for length in (1, 2)}
    whole = {texts[token.id] for token in tokens}
    starts_with_space = any(start.isspace() for start in starts)
    seen = {""}
    for token in tokens:
        text = texts[token.id]
        overlaps = token.single_word and any(
            text[at : at + 2] in starts or text[at] in whole for at in range(1, len(text))
        )
        rescans = overlaps or (token.rstrip and starts_with_space)
        yield replace(token, rescans=rescans, typeable=text not in seen)
        seen.add(text)
