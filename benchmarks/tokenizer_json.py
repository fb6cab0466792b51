"""Rank files and GGUF vocabularies as tokenizer.json, for the peers that read nothing else.

This does not use `tokcli convert`: a peer's input should owe nothing to the converter on trial.
"""

import base64
import json
from pathlib import Path
from typing import Any

from tokcli.engine.formats.gguf.metadata import read_metadata

Step = dict[str, Any]

NFC = {"type": "NFC"}

_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_UNPRINTABLE = [byte for byte in range(256) if byte not in _PRINTABLE]
_SHIFTED = {byte: 256 + index for index, byte in enumerate(_UNPRINTABLE)}
_BYTE_LEVEL = {
    "type": "ByteLevel",
    "add_prefix_space": False,
    "trim_offsets": False,
    "use_regex": False,
}
_USER_DEFINED = 4  # GGUF's type for an added token that is not special


def byte_level(*patterns: str) -> Step:
    """The steps that split by each pattern in turn, or by GPT-2's if there is none."""
    splits = [_split({"Regex": pattern}, "Isolated") for pattern in patterns]
    sequence = {"type": "Sequence", "pretokenizers": [*splits, _BYTE_LEVEL]}
    pre_tokenizer = sequence if splits else _BYTE_LEVEL | {"use_regex": True}
    return {"pre_tokenizer": pre_tokenizer, "decoder": _BYTE_LEVEL}


def space_marks() -> Step:
    """The steps of a SentencePiece BPE model with no space in front, as Gemma has them."""
    unmark = {"type": "Replace", "pattern": {"String": "▁"}, "content": " "}
    decoders = [unmark, {"type": "ByteFallback"}, {"type": "Fuse"}]
    return {
        "normalizer": {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
        "pre_tokenizer": _split({"String": " "}, "MergedWithPrevious"),
        "decoder": {"type": "Sequence", "decoders": decoders},
    }


def from_ranks(rank_file: Path, pattern: str) -> bytes:
    ranks = {
        base64.b64decode(token).decode("latin-1").translate(_SHIFTED): int(rank)
        for token, rank in map(bytes.split, rank_file.read_bytes().splitlines())
    }
    model = {"ignore_merges": True, "vocab": ranks, "merges": _merges(ranks)}
    return _tokenizer(model, byte_level(pattern))


def from_gguf(content: bytes, steps: Step) -> bytes:
    """GGUF holds the tokens and merges, and only names the `steps` around them."""
    metadata = read_metadata(content)
    tokens, types, merges = (
        metadata[f"tokenizer.ggml.{key}"] for key in ("tokens", "token_type", "merges")
    )
    model = {
        "vocab": {token: id for id, token in enumerate(tokens)},
        "merges": [merge.split(" ") for merge in merges],
    }
    if steps["decoder"] != _BYTE_LEVEL:
        model |= {"byte_fallback": True, "unk_token": "<unk>", "fuse_unk": True}
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "special"), False)
    added = [
        {"id": id, "content": token, "normalized": token.isspace(), **flags}
        for id, token in enumerate(tokens)
        if types[id] == _USER_DEFINED
    ]
    return _tokenizer(model, steps | {"added_tokens": added})


def without_special_tokens(original: Path) -> bytes:
    """For the peers, so that `[SEP]` is text to them as it is to us, and none is added."""
    tokenizer = json.loads(original.read_bytes())
    ordinary = [token for token in tokenizer["added_tokens"] if not token["special"]]
    return json.dumps(tokenizer | {"added_tokens": ordinary, "post_processor": None}).encode()


def _tokenizer(model: Step, steps: Step) -> bytes:
    empty = {"version": "1.0", "added_tokens": [], "normalizer": None, "post_processor": None}
    return json.dumps(empty | steps | {"model": {"type": "BPE"} | model}).encode()


def _split(pattern: dict[str, str], behavior: str) -> Step:
    return {"type": "Split", "pattern": pattern, "behavior": behavior, "invert": False}


def _merges(ranks: dict[str, int]) -> list[tuple[str, str]]:
    """Every way to make each token from two others, in the order of the tokens they make."""
    pairs = [
        (token[:cut], token[cut:])
        for token in ranks
        for cut in range(1, len(token))
        if token[:cut] in ranks and token[cut:] in ranks
    ]
    return sorted(pairs, key=lambda pair: (ranks["".join(pair)], ranks[pair[0]]))
