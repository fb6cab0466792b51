"""Writes tokenizer.json: the same bytes for the same `Spec`, with one token or merge a line."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace
from json.encoder import encode_basestring
from typing import Any

from tokcli.engine import spec as s
from tokcli.engine.errors import TokcliError
from tokcli.engine.formats.tokenizer_json.components import write_steps
from tokcli.engine.formats.tokenizer_json.post_processors import write_post
from tokcli.engine.formats.tokenizer_json.reader import ROLES_KEY, JsonModel, number_added
from tokcli.engine.formats.tokenizer_json.scores import format_score
from tokcli.engine.formats.vocab_tables import ids_by_token, tokens_by_id

_compact = json.JSONEncoder(ensure_ascii=False).encode


class _Lines(list[str]):
    """A list whose items are already JSON text."""


def token_texts(spec: s.Spec) -> dict[int, str]:
    texts = {id: token for id, token in enumerate(spec.model.tokens) if isinstance(token, str)}
    return texts | {token.id: token.text for token in spec.added}


def added_fields(token: s.AddedToken) -> dict[str, Any]:
    return {
        "content": token.text,
        "single_word": token.single_word,
        "lstrip": token.lstrip,
        "rstrip": token.rstrip,
        "normalized": token.normalized,
        "special": token.special,
    }


def dump_tokenizer_json(spec: s.Spec, settings: Mapping[str, Any] | None = None) -> bytes:
    """`settings` are fields of the file that say more than a `Spec` does, such as "padding"."""
    if not isinstance(spec.model, JsonModel):
        raise TokcliError(
            f"tokenizer.json cannot hold the model of a {spec.format or 'tokenizer of this kind'}."
        )
    if rescanning := next((token for token in spec.added if token.rescans), None):
        raise TokcliError(
            "tokcli writes version 1.0 of tokenizer.json, in which the rstrip or single_word of "
            f"{rescanning.text!r:.40} would find other added tokens after it."
        )
    added = sorted(spec.added, key=lambda token: token.id)
    texts = token_texts(spec)
    roles = {role: texts[spec.roles[role]] for role in s.ROLES if role in spec.roles}
    kind, *fields = _model(spec.model, _vocab(spec.model, added)).items()
    file = {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [{"id": token.id, **added_fields(token)} for token in added],
        "normalizer": write_steps("normalizer", spec.normalizers),
        "pre_tokenizer": write_steps("pre_tokenizer", spec.pre_tokenizers),
        "post_processor": write_post(spec.post, texts),
        "decoder": write_steps("decoder", spec.decoders),
        "model": dict([kind, (ROLES_KEY, roles), *fields]),
    }
    file.update(settings or {})
    return (_layout(file) + "\n").encode()


def as_written(spec: s.Spec) -> s.Spec:
    """`spec`, with those added tokens in its model that the file's vocabulary holds."""
    if not isinstance(spec.model, s.MergeBpe | s.WordPiece | s.WordLevel):
        return spec
    vocab = _vocab(spec.model, sorted(spec.added, key=lambda token: token.id))
    return replace(spec, model=replace(spec.model, tokens=tokens_by_id(vocab, "the vocabulary")))


def _layout(value: object, indent: str = "\n") -> str:
    """Indents objects and lists, and keeps each item of a list on one line."""
    inner = indent + "  "
    if isinstance(value, dict) and set(map(type, value.values())) == {int}:
        # A vocabulary, which the C encoder lays out several times faster than a loop does.
        flat = json.dumps(value, ensure_ascii=False, separators=(f",{inner}", ": "))
        return "{" + inner + flat[1:-1] + indent + "}"
    if isinstance(value, dict) and value:
        items = [f"{_compact(key)}: {_layout(item, inner)}" for key, item in value.items()]
        return "{" + inner + f",{inner}".join(items) + indent + "}"
    if isinstance(value, list) and value:
        lines = value if isinstance(value, _Lines) else map(_compact, value)
        return "[" + inner + f",{inner}".join(lines) + indent + "]"
    return str(value) if type(value) is int else _compact(value)


def _vocab(model: JsonModel, added: list[s.AddedToken]) -> dict[str, int]:
    """`tokenizers` renumbers added tokens past a gap, unless the model holds them too."""
    vocab = ids_by_token(model)
    if list(number_added(added, model, vocab)) == added:
        return vocab
    taken = set(vocab.values())
    for token in added:
        if vocab.get(token.text) == token.id:
            continue
        if token.text in vocab or token.id in taken or isinstance(model, s.Unigram):
            raise TokcliError(f"tokenizer.json cannot give {token.text!r} the ID {token.id}.")
        vocab[token.text] = token.id
        taken.add(token.id)
    return dict(sorted(vocab.items(), key=lambda entry: entry[1]))


def _model(model: JsonModel, vocab: Mapping[str, int]) -> dict[str, Any]:
    if isinstance(model, s.Unigram):
        # Many tokens share a score. Zero is left out, since its two signs are one key.
        digits = {score: format_score(score) for score in set(model.scores) if score}
        return {
            "type": "Unigram",
            "unk_id": model.unk,
            "byte_fallback": model.byte_fallback,
            "vocab": _Lines(
                f"[{encode_basestring(token)}, {digits.get(score) or format_score(score)}]"
                for token, score in zip(model.tokens, model.scores, strict=True)
            ),
        }
    unk = None if model.unk is None else model.tokens[model.unk]
    if isinstance(model, s.MergeBpe):
        quoted = [encode_basestring(token or "") for token in model.tokens]
        return {
            "type": "BPE",
            "dropout": None,
            "unk_token": unk,
            "continuing_subword_prefix": model.continuing_prefix or None,
            "end_of_word_suffix": model.end_of_word or None,
            "fuse_unk": model.fuse_unk,
            "byte_fallback": model.byte_fallback,
            "ignore_merges": model.ignore_merges,
            "vocab": vocab,
            "merges": _Lines(f"[{quoted[left]}, {quoted[right]}]" for left, right in model.merges),
        }
    if unk is None:  # these models must name one, so name one that they lack
        unk = "[UNK]"
        while unk in vocab:
            unk = f"[{unk}]"
    if isinstance(model, s.WordLevel):
        return {"type": "WordLevel", "unk_token": unk, "vocab": vocab}
    return {
        "type": "WordPiece",
        "unk_token": unk,
        "continuing_subword_prefix": model.continuing_prefix,
        "max_input_chars_per_word": model.max_word_chars,
        "vocab": vocab,
    }
