"""Reads tokenizer.json: version 1.0 as `tokenizers` 0.23 does, and 2.0 as its 1.0 does."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace

from tokcli.engine import spec as s
from tokcli.engine.formats.json_fields import REQUIRED, Fields, check_strings, short_repr
from tokcli.engine.formats.limits import Malformed, check_id, check_size
from tokcli.engine.formats.roles import infer_roles
from tokcli.engine.formats.tokenizer_json import version_2
from tokcli.engine.formats.tokenizer_json.components import (
    DECODERS,
    NORMALIZERS,
    PRE_TOKENIZERS,
    read_steps,
)
from tokcli.engine.formats.tokenizer_json.post_processors import read_post
from tokcli.engine.formats.vocab_tables import ids_by_token, merge_ids, tokens_by_id

# tokcli keeps roles inside "model": `tokenizers` rejects an unknown key at the top.
ROLES_KEY = "special_token_roles"

JsonModel = s.MergeBpe | s.Unigram | s.WordPiece | s.WordLevel


def read_tokenizer_json(file: Fields) -> s.Spec:
    version = _version(file)
    model = _model(file.child("model"), version)
    vocab = ids_by_token(model)
    added = number_added(map(added_token, file.children("added_tokens", [])), model, vocab)
    vocab |= {token.text: token.id for token in added}
    check_size(max(vocab.values(), default=-1) + 1)
    post = read_post(file)
    decoders = read_steps(file, "decoder", DECODERS)
    if "decoder" in file and not decoders:
        decoders = (s.Fuse(),)  # an empty sequence joins tokens with nothing between them

    if ROLES_KEY in file.child("model"):
        stated = file.child("model").child(ROLES_KEY)
        texts = {role: stated.get(role, str) for role in s.ROLES if role in stated}
        roles = {role: vocab[text] for role, text in texts.items() if text in vocab}
    else:
        pad = vocab.get(file.child("padding").get("pad_token", str)) if "padding" in file else None
        roles = infer_roles(added, post, {"unk": model.unk, "pad": pad} | _named_roles(file, vocab))
    spec = s.Spec(
        added=added,
        normalizers=read_steps(file, "normalizer", NORMALIZERS),
        pre_tokenizers=read_steps(file, "pre_tokenizer", PRE_TOKENIZERS),
        model=model,
        post=post,
        decoders=decoders,
        roles=roles,
        format="tokenizer.json",
    )
    return spec if version == "1.0" else version_2.complete(spec, file)


def _version(file: Fields) -> str:
    version = file.get("version", str, "1.0")
    number = re.fullmatch(r"([0-9]{1,4})\.([0-9]{1,4})", version)
    if number and (int(number[1]), int(number[2])) > (2, 0):
        raise Malformed(
            f"it is version {version} of tokenizer.json, and this tokcli reads 1.0 and 2.0. "
            "Upgrade tokcli."
        )
    file.choice("version", ("1.0", "2.0"), "1.0")
    if version == "1.0" and "piece_normalizer" in file:
        raise file.wrong("version", "2.0, as there is a piece_normalizer")
    return version


def _named_roles(file: Fields, vocab: Mapping[str, int]) -> dict[str, int]:
    """Version 2.0 can name them as transformers does, as in {"eos_token": "</s>"}."""
    named = file.child("role_to_token", {})
    keys = {role: f"{role}_token" for role in s.ROLES}
    texts = {role: named.get(key, str) for role, key in keys.items() if key in named}
    return {role: vocab[text] for role, text in texts.items() if text in vocab}


def added_token(entry: Fields, id: int = 0) -> s.AddedToken:
    special = entry.get("special", bool, False)
    return s.AddedToken(
        id,
        entry.get("content", str),
        special=special,
        normalized=entry.get("normalized", bool, not special),
        single_word=entry.get("single_word", bool, False),
        lstrip=entry.get("lstrip", bool, False),
        rstrip=entry.get("rstrip", bool, False),
    )


def number_added(
    tokens: Iterable[s.AddedToken], model: JsonModel, vocab: Mapping[str, int]
) -> tuple[s.AddedToken, ...]:
    """Gives added tokens the IDs that `tokenizers` gives them, whatever IDs the file states.

    A token of the model keeps its ID. The others count up from the model's number of tokens.
    """
    free = len(model.tokens) - model.tokens.count(None)
    ids: dict[str, int] = {}
    special = set()
    numbered = {}
    for token in tokens:
        if not token.text:
            continue
        id = ids.get(token.text, vocab.get(token.text))
        if id is None:
            id, free = free, free + 1
        ids[token.text] = id
        if token.special:
            special.add(token.text)
        numbered[id] = replace(token, id=id, special=token.text in special)
    return tuple(numbered[id] for id in sorted(numbered))


def _model_type(model: Fields) -> str:
    """Older files, GPT-2's and BERT's among them, leave the type out."""
    if "type" in model:
        return model.get("type", str)
    if "merges" in model:
        return "BPE"
    if isinstance(model.values.get("vocab"), list):
        return "Unigram"
    return "WordPiece" if "max_input_chars_per_word" in model else "WordLevel"


def _model(model: Fields, version: str) -> JsonModel:
    kind = _model_type(model)
    if kind == "Unigram":
        return _unigram(model)
    if kind not in ("BPE", "WordPiece", "WordLevel"):
        raise Malformed(
            f"model has the unknown type {short_repr(kind)}. "
            "tokcli knows BPE, WordPiece, Unigram, WordLevel."
        )
    vocab = model.get("vocab", dict)
    tokens = tokens_by_id(vocab, "model.vocab")
    unk = vocab.get(model.get("unk_token", str)) if "unk_token" in model else None
    if kind == "WordLevel":
        return s.WordLevel(tokens, unk)
    if kind == "WordPiece":
        prefix = model.get("continuing_subword_prefix", str)
        no_limit = REQUIRED if version == "1.0" else sys.maxsize
        return s.WordPiece(tokens, unk, prefix, model.count("max_input_chars_per_word", no_limit))
    prefix = model.get("continuing_subword_prefix", str, "")
    return s.MergeBpe(
        tokens,
        merge_ids(model.get("merges", list), vocab, prefix),
        unk,
        fuse_unk=model.get("fuse_unk", bool, False),
        byte_fallback=model.get("byte_fallback", bool, False),
        ignore_merges=model.get("ignore_merges", bool, False),
        continuing_prefix=prefix,
        end_of_word=model.get("end_of_word_suffix", str, ""),
    )


def _unigram(model: Fields) -> s.Unigram:
    tokens, scores = [], []
    for index, entry in enumerate(model.get("vocab", list)):
        try:
            token, score = entry
            valid = type(score) is not bool and math.isfinite(score)
        except (TypeError, ValueError, OverflowError):
            valid = False
        if not valid:
            raise Malformed(
                f"model.vocab[{index}] must be a token and a score, not {short_repr(entry)}."
            )
        tokens.append(token)
        scores.append(float(score))
    check_strings(tokens, "model.vocab")
    unk = check_id(model.values["unk_id"], "model.unk_id") if "unk_id" in model else None
    if unk is not None and unk >= len(tokens):
        raise model.wrong("unk_id", "an ID of the vocabulary")
    return s.Unigram(tuple(tokens), tuple(scores), unk, model.get("byte_fallback", bool, False))
