"""What a model folder's config says of the rank file in it."""

from __future__ import annotations

from collections.abc import Mapping

from tokcli.engine.formats.json_fields import Fields

# The code that Moonshot's repositories run. Kimi-Audio's has another name, and another pattern.
_KIMI_CLASS = "TikTokenTokenizer"
_KIMI_CODE = (f"tokenization_kimi.{_KIMI_CLASS}", f"tokenization_moonshot.{_KIMI_CLASS}")


def is_kimi(config: Fields) -> bool:
    """Whether a config names Kimi's class, as the makers' repositories and fine-tunes do."""
    named = config.values.get("auto_map")
    if isinstance(named, dict):
        named = named.get("AutoTokenizer")
    if isinstance(named, list):
        named = next(filter(None, named), None)
    if isinstance(named, str):
        return named.rpartition("--")[2] in _KIMI_CODE  # owner/name-- may come before it
    return config.values.get("tokenizer_class") == _KIMI_CLASS


def named_tokens(config: Fields, older: Fields) -> dict[str, int]:
    """The added tokens of a config, or else those of `older`, which is added_tokens.json."""
    listed = config.child("added_tokens_decoder", {})
    if listed.values:
        keys = (key for key in listed.values if key.isdecimal() and len(key) < 10)
        named = {listed.child(key).get("content", str): int(key) for key in keys}
    else:
        named = {text: older.token_id(text) for text in older.values}
    return {text: id for text, id in named.items() if text}


def without_renamed(special: Mapping[str, int], named: Mapping[str, int]) -> dict[str, int]:
    """Leaves out the special tokens whose ID or text the folder gives to another.

    Models share a rank file and name the IDs after it as they please: Llama 3.0 reserves the ID
    that 3.1 calls <|python_tag|>. The folder's own tokens are added later, with their settings.
    """
    ids = set(named.values())
    return {
        text: id
        for text, id in special.items()
        if named.get(text) == id or (text not in named and id not in ids)
    }
