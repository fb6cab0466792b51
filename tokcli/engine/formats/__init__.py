"""Reads each tokenizer format to a `Spec`, and writes one.

A file's format is detected from its content. Only the reader that it needs is imported.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from tokcli.engine.errors import Message, TokcliError
from tokcli.engine.formats import validation
from tokcli.engine.formats.limits import Malformed, refuse_pattern
from tokcli.engine.formats.tiktoken.reader import chosen_pattern, read_rank_file
from tokcli.engine.spec import Spec
from tokcli.engine.util.filenames import CONFIG, GGUF_MAGIC, MERGES, MODEL_CONFIG, RANK_COMPANION

if TYPE_CHECKING:
    from tokcli.engine.formats.classes.recipe import Source

_CONFIGS = (CONFIG, MODEL_CONFIG, "special_tokens_map.json")
_START = rb"(?:\xef\xbb\xbf)?\s*"
# The first that matches decides.
_SIGNATURES = {
    "gguf": re.escape(GGUF_MAGIC),
    "sentencepiece": rb"(?s)\n.{1,2}\n.{2,200}?\x15",  # a piece's text, then the tag of its score
    "json": _START + rb"\{",
    "ranks": _START + rb"[A-Za-z0-9+/]+=*[ \t]+\d+[ \t]*(?:[\r\n]|\Z)",
}
_MISTAKES = {
    _START + rb"\Z": "it is empty.",
    rb"version https://git-lfs": "it is a Git LFS pointer. Fetch the file with `git lfs pull`.",
    _START + rb"(?i:<!doctype|<html)": "it is a web page. Download the raw file instead.",
    rb"\xff\xfe|\xfe\xff|.\x00.\x00|\x00.\x00.": "it is UTF-16 or binary. Save it as UTF-8.",
    rb"\x1f\x8b|\xfd7zXZ|\x28\xb5\x2f\xfd|BZh\d|PK\x03\x04": "it is compressed. Unpack it first.",
    _START + rb"(?:```|//|/\*).*\n\{": "a comment or a ``` fence precedes its JSON. Remove it.",
    _START + rb"#version": "it holds merges only. Name it merges.txt, beside its vocab.json.",
}
_FORMATS = (
    "tokenizer.json, a SentencePiece model, a rank file, Tekken, GGUF, vocab.json or vocab.txt"
)


def read(
    data: bytes,
    name: str = "tokenizer",
    *,
    companions: Mapping[str, bytes] | None = None,
    split: str | None = None,
    pattern: str | None = None,
    by_class: bool = True,
) -> Spec:
    """Reads a file's content. `companions` are the files of its folder that say more about it.

    Of a GGUF file `data` need only be the start: the metadata is read from the path `name`.
    Without `by_class`, the class that transformers would use for the folder is not applied,
    and a GGUF file is read as release 0.1.0 read it.
    """
    files = companions or {}

    def read_plainly() -> Spec:
        spec = _read(data, name, files, chosen_pattern(split, pattern), by_class)
        if files:
            from tokcli.engine.formats.hf_folder import apply_companions

            spec = apply_companions(spec, files)
        return spec

    try:
        # A split or pattern from the caller overrides the pipeline of the class.
        if by_class and split is pattern is None and not files.keys().isdisjoint(_CONFIGS):
            from tokcli.engine.formats import classes

            source = _source(data, name, files)
            spec = classes.read_folder(source, os.path.basename(name), data, files, read_plainly)
        else:
            spec = read_plainly()
        validation.validate(spec)
    except Malformed as error:
        raise TokcliError(Message("{}: {}", name, error)) from None
    return spec


def _kind(data: bytes) -> str | None:
    return next((kind for kind, start in _SIGNATURES.items() if re.match(start, data)), None)


def _source(data: bytes, name: str, files: Mapping[str, bytes]) -> Source | None:
    """Which of the files that came before tokenizer.json this is, if any."""
    kind = _kind(data)
    if kind == "sentencepiece":
        return "SentencePiece"
    if kind == "json" and (MERGES in files or name.endswith("vocab.json")):
        return "vocab.json"
    if os.path.basename(name) in (CONFIG, MODEL_CONFIG):
        return "config"
    if kind is None and name.endswith("vocab.txt"):
        return None if any(re.match(start, data) for start in _MISTAKES) else "vocab.txt"
    return None


def _read(
    data: bytes, name: str, files: Mapping[str, bytes], pattern: str | None, corrected: bool
) -> Spec:
    kind = _kind(data)
    if kind == "ranks":
        beside = os.path.basename(name) + RANK_COMPANION
        companion = (beside, files[RANK_COMPANION]) if RANK_COMPANION in files else None
        settings = None
        if files:
            from tokcli.engine.formats import hf_folder

            settings = (
                hf_folder.companion(files, CONFIG),
                hf_folder.companion(files, "added_tokens.json"),
            )
        return read_rank_file(data, pattern, companion=companion, settings=settings)
    if kind == "gguf":
        from tokcli.engine.formats.gguf.reader import read_gguf

        return read_gguf(name, pattern, corrected)
    if kind == "json":
        return _read_json(data, files, pattern)
    if kind == "sentencepiece":
        from tokcli.engine.formats.sentencepiece.reader import read_sentencepiece

        return _without_pattern(read_sentencepiece(data), pattern)
    for start, mistake in _MISTAKES.items():
        if re.match(start, data):
            raise Malformed(mistake)
    if b"[UNK]" in data and re.search(
        rb"(?:\A|\A\xef\xbb\xbf|[\r\n])\[UNK\][ \t]*(?:[\r\n]|\Z)", data
    ):
        from tokcli.engine.formats import hf_folder, vocab_files

        return _without_pattern(
            vocab_files.read_wordpiece(data, hf_folder.companion(files, CONFIG)), pattern
        )
    raise Malformed(f"it is not a tokenizer. Give {_FORMATS}.")


def _read_json(data: bytes, files: Mapping[str, bytes], pattern: str | None) -> Spec:
    from tokcli.engine.formats import hf_folder, json_fields, tekken, vocab_files
    from tokcli.engine.formats.tokenizer_json.reader import read_tokenizer_json
    from tokcli.engine.formats.tokenizer_json.scores import parse_score

    file = json_fields.parse_json(data, parse_score)
    # A vocab.json may well have a token named "model", but then its value is an ID.
    if isinstance(file.values.get("model"), dict):
        return _without_pattern(read_tokenizer_json(file), pattern)
    if isinstance(file.values.get("config"), dict) and "vocab" in file:
        return _without_pattern(tekken.read_tekken(file), pattern)
    if MERGES in files:
        return vocab_files.read_bpe(
            file, files[MERGES], hf_folder.companion(files, CONFIG), pattern
        )
    if file.values and all(type(id) is int for id in file.values.values()):
        raise vocab_files.lone_vocabulary(file.values)
    raise Malformed(
        'this JSON is not a tokenizer, as it has no "model" object. '
        "Give tokenizer.json, or the model's folder."
    )


def _without_pattern(spec: Spec, pattern: str | None) -> Spec:
    """For a format that has its own pre-tokenizers, and so takes no `pattern`."""
    refuse_pattern(pattern)
    return spec
