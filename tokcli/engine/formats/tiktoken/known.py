"""What the makers of the well-known rank files keep in code: patterns and special tokens."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tokcli.engine.spec import Normalizer, UnicodeForm
from tokcli.engine.spec.patterns import KIMI, PATTERNS
from tokcli.engine.util.filenames import RANK_FILES

_NAMES = {sha256: name for name, sha256 in RANK_FILES.items()} | {
    "82e9d31979e92ab929cd544440f129d9ecd797b69e327f80f17e1c50d5551b55": "llama3",
    "d0bdbaf59b0762c8c807617e2d8ea51420eb1b1de266df2495be755c8e0ed6ed": "llama4",
    "b2b1b8dfb5cc5f024bafc373121c6aba3f66f9a5a0269e243470a1de16a33186": "qwen",
}
_END = "<|endoftext|>"

KIMI_SHA256 = "b6c497a7469b33ced9c38afb1ad6e47f03f5e5dc05f15930799210ec050c5103"
_KIMI_SPECIAL_IDS = 256


class KnownEncoding(NamedTuple):
    pattern: str
    special: Mapping[str, int]
    roles: Mapping[str, str]
    normalizers: tuple[Normalizer, ...] = ()
    adds_bos: bool = False


def encoding_name(sha256: str) -> str | None:
    return _NAMES.get(sha256)


def make_encoding(name: str) -> KnownEncoding:
    if name == "llama3":
        return _llama("llama3", _numbered(128000, _llama3_names()), "<|finetune_right_pad_id|>")
    if name == "llama4":
        return _llama("o200k", _numbered(200000, _llama4_names()), "<|finetune_right_pad|>")
    if name == "qwen":
        names = ["endoftext", "im_start", "im_end", *(f"extra_{i}" for i in range(205))]
        return KnownEncoding(
            PATTERNS["qwen"], _numbered(151643, names), {"eos": _END}, (UnicodeForm("nfc"),)
        )
    fim = ["fim_prefix", "fim_middle", "fim_suffix"]
    pattern, special = {
        "r50k_base": ("gpt2", {_END: 50256}),
        "p50k_base": ("gpt2", {_END: 50256}),
        "p50k_edit": ("gpt2", {_END: 50256, **_numbered(50281, fim)}),
        "cl100k_base": (
            "cl100k",
            {_END: 100257, **_numbered(100258, fim), "<|endofprompt|>": 100276},
        ),
        "o200k_base": ("o200k", {_END: 199999, "<|endofprompt|>": 200018}),
        "o200k_harmony": ("o200k", _harmony()),
    }[name]
    return KnownEncoding(PATTERNS[pattern], special, {"eos": _END})


def kimi_encoding(first: int, named: Mapping[str, int]) -> KnownEncoding:
    """Kimi's, for a rank file of `first` tokens, whose folder has the added tokens `named`.

    Its code takes all of them as special, whatever the config says, and numbers the unnamed IDs.
    """
    named = named or {"[BOS]": first, "[EOS]": first + 1}
    ids = set(named.values())
    unnamed = (id for id in range(first, first + _KIMI_SPECIAL_IDS) if id not in ids)
    special = {f"<|reserved_token_{id}|>": id for id in unnamed}
    special |= {text: id for text, id in named.items() if id >= first}
    return KnownEncoding(KIMI, special, {"bos": "[BOS]", "eos": "[EOS]"})


def _numbered(first: int, names: Iterable[str]) -> dict[str, int]:
    return {f"<|{name}|>": id for id, name in enumerate(names, first)}


def _harmony() -> dict[str, int]:
    named = {199998: "startoftext", 199999: "endoftext", 200002: "return", 200003: "constrain"}
    named |= {200005: "channel", 200006: "start", 200007: "end", 200008: "message", 200012: "call"}
    names = (named.get(id, f"reserved_{id}") for id in range(199998, 201088))
    return _numbered(199998, names) | {"<|endofprompt|>": 200018}  # this ID has two spellings


def _llama(pattern: str, special: dict[str, int], pad: str) -> KnownEncoding:
    roles = {"bos": "<|begin_of_text|>", "eos": "<|end_of_text|>", "pad": pad}
    return KnownEncoding(PATTERNS[pattern], special, roles, adds_bos=True)


def _reserved(start: int, stop: int, group: str = "") -> list[str]:
    return [f"{group}reserved_special_token_{index}" for index in range(start, stop)]


def _llama3_names() -> list[str]:
    return [
        *("begin_of_text", "end_of_text", *_reserved(0, 2), "finetune_right_pad_id", "step_id"),
        *("start_header_id", "end_header_id", "eom_id", "eot_id", "python_tag", "image"),
        *_reserved(2, 246),
    ]


def _llama4_names() -> list[str]:
    text, vision = "text_post_train_", "vision_"
    names = [
        *("begin_of_text", "end_of_text", "fim_prefix", "fim_middle", "fim_suffix"),
        *("header_start", "header_end", "eom", "eot", "step", *_reserved(0, 6, text)),
        *("python_start", "python_end", "finetune_right_pad", *_reserved(8, 69, text)),
        *("image_start", "image_end", *_reserved(0, 2, vision)),
        *("tile_x_separator", "tile_y_separator", *_reserved(2, 6, vision)),
        *("image", *_reserved(6, 7, vision), "patch", *_reserved(7, 1048, vision)),
        *(*_reserved(0, 8, "reasoning_"), "reasoning_thinking_start", "reasoning_thinking_end"),
    ]
    return names + _reserved(0, 2048 - len(names))
