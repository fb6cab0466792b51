"""Reads the tokenizer of a GGUF model, as llama.cpp runs it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tokcli.engine import spec as s
from tokcli.engine.formats.gguf.bpe import read_bpe
from tokcli.engine.formats.gguf.metadata import read_metadata
from tokcli.engine.formats.gguf.ollama import in_llama_cpp_terms
from tokcli.engine.formats.gguf.vocabulary import GgufVocabulary
from tokcli.engine.formats.limits import Malformed, refuse_pattern
from tokcli.engine.formats.sentencepiece.pieces import piece_model
from tokcli.engine.util.byte_level import to_byte_level

NO_WORD_LIMIT = 2**32 - 1
_RWKV_ESCAPE = re.compile(rb"\\(?:x([0-9a-f]{2})|(.))", re.DOTALL)
_RWKV_CONTROLS = {b"t": b"\t", b"n": b"\n", b"r": b"\r"}


def read_gguf(source: str | bytes, pattern: str | None = None, corrected: bool = True) -> s.Spec:
    """Without `corrected`, the file is read as release 0.1.0 read it."""
    return from_metadata(read_metadata(source), pattern, corrected)


def from_metadata(
    metadata: Mapping[str, Any], pattern: str | None = None, corrected: bool = True
) -> s.Spec:
    file = GgufVocabulary(in_llama_cpp_terms(metadata) if corrected else metadata, corrected)
    readers = {"llama": _sentencepiece, "t5": _sentencepiece, "bert": _wordpiece, "rwkv": _rwkv}
    if file.model in readers:
        refuse_pattern(pattern)
        spec = readers[file.model](file)
    else:
        spec = read_bpe(file, pattern)
    return replace(
        spec,
        added=file.added(),
        roles=file.roles,
        chat_templates=file.chat_templates(),
        format="GGUF",
    )


def _wordpiece(file: GgufVocabulary) -> s.Spec:
    """GGUF stores `hello` and `##ble` as `▁hello` and `ble`."""

    def restored(text: str, kind: s.Kind) -> str:
        if kind is not s.Kind.NORMAL:
            return text
        return text[1:] if text.startswith(s.SPACE_MARK) else f"##{text}"

    tokens = tuple(map(restored, file.tokens, file.kinds))
    lowercase = file.fields.get("normalizer.lowercase", bool, True)
    strip_accents = file.fields.get("normalizer.strip_accents", bool, lowercase)
    first = file.roles.get("cls", file.roles.get("bos", file.ids.get("[CLS]")))
    ends = [() if id is None else (id,) for id in (first, file.roles.get("sep"))]
    return s.Spec(
        normalizers=(s.BertNormalizer(strip_accents=strip_accents, lowercase=lowercase),),
        pre_tokenizers=(s.BertSplit(),),
        model=s.WordPiece(tokens, file.roles.get("unk")),
        post=s.PostProcessor(ends[0], ends[1]),
        decoders=(s.WordPieceDecoder(),),
    )


def _sentencepiece(file: GgufVocabulary) -> s.Spec:
    bpe = file.model == "llama"
    # Converters also mark padding entries as unknown.
    kinds: list[s.Kind] = [
        s.Kind.CONTROL if kind is s.Kind.UNKNOWN else kind for kind in file.kinds
    ]
    if "unk" in file.roles:
        kinds[file.roles["unk"]] = s.Kind.UNKNOWN
    scores = file.fields.get("scores", list, [0.0] * len(kinds))
    prefix = file.fields.get("add_space_prefix", bool, bpe)
    trim = not bpe and file.fields.get("remove_extra_whitespaces", bool, False)
    charmap = b"" if bpe else file.fields.get("precompiled_charsmap", bytes, b"")
    normalizers: tuple[s.Normalizer, ...] = ()
    if file.corrected and not bpe:
        prefix = prefix or trim  # where llama.cpp collapses spaces, it puts one before every word
        # Its Unigram has no byte fallback.
        kinds = [s.Kind.UNUSED if kind is s.Kind.BYTE else kind for kind in kinds]
        if file.fields.get("normalizer.nfc", bool, False):
            normalizers = (s.UnicodeForm("nfc"),)
    return s.Spec(
        normalizers=(*normalizers, s.SentencePieceNormalizer(charmap, prefix, trim)),
        model=piece_model(s.ScoreBpe if bpe else s.PieceUnigram, file.tokens, scores, kinds),
        post=file.post(bos=bpe, eos=not bpe),
        decoders=(s.SentencePieceDecoder(prefix, trim),),
    )


def _rwkv(file: GgufVocabulary) -> s.Spec:
    """RWKV takes the longest token at each byte, as WordPiece would if a text were one word."""

    def unescaped(escape: re.Match[bytes]) -> bytes:
        if escape[1]:
            return bytes.fromhex(escape[1].decode())
        return _RWKV_CONTROLS.get(escape[2], escape[2])

    tokens = [_RWKV_ESCAPE.sub(unescaped, token.encode()) for token in file.tokens]
    if len({token for token in tokens if len(token) == 1}) < 256:
        raise Malformed("its rwkv vocabulary must have a token for every byte.")
    return s.Spec(
        pre_tokenizers=(s.ByteLevel(use_regex=False),),
        model=s.WordPiece(tuple(map(to_byte_level, tokens)), None, "", NO_WORD_LIMIT),
        decoders=(s.ByteLevelDecoder(),),
    )
