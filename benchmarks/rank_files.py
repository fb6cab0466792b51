"""Rank files as tokenizer.json, for the peers that read nothing else.

This does not use `tokcli convert`: a peer's input should owe nothing to the program on trial.
"""

import base64
import json
from pathlib import Path

_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_UNPRINTABLE = [byte for byte in range(256) if byte not in _PRINTABLE]
_SHIFTED = {byte: 256 + index for index, byte in enumerate(_UNPRINTABLE)}


def as_tokenizer_json(rank_file: Path, pattern: str) -> bytes:
    ranks = {
        base64.b64decode(token).decode("latin-1").translate(_SHIFTED): int(rank)
        for token, rank in map(bytes.split, rank_file.read_bytes().splitlines())
    }
    byte_level = {
        "type": "ByteLevel",
        "add_prefix_space": False,
        "trim_offsets": False,
        "use_regex": False,
    }
    split = {
        "type": "Split",
        "pattern": {"Regex": pattern},
        "behavior": "Isolated",
        "invert": False,
    }
    model = {"type": "BPE", "ignore_merges": True, "vocab": ranks, "merges": _merges(ranks)}
    tokenizer: dict[str, object] = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": None,
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [split, byte_level]},
        "post_processor": None,
        "decoder": byte_level,
        "model": model,
    }
    return json.dumps(tokenizer).encode()


def _merges(ranks: dict[str, int]) -> list[tuple[str, str]]:
    """Every way to make each token from two others, in the order of the tokens they make."""
    pairs = [
        (token[:cut], token[cut:])
        for token in ranks
        for cut in range(1, len(token))
        if token[:cut] in ranks and token[cut:] in ranks
    ]
    return sorted(pairs, key=lambda pair: (ranks["".join(pair)], ranks[pair[0]]))
