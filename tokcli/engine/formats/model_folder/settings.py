"""tokenizer_config.json: the source's settings, with those that name tokens brought up to date."""

from __future__ import annotations

from collections.abc import Container, Mapping
from contextlib import suppress
from typing import Any

from tokcli.engine.formats.json_fields import Fields
from tokcli.engine.formats.limits import Malformed
from tokcli.engine.formats.tokenizer_json.post_processors import read_post
from tokcli.engine.formats.model_folder.source import Source
from tokcli.engine.formats.tokenizer_json.writer import added_fields, token_texts
from tokcli.engine.spec import ROLES, Spec
from tokcli.engine.util.filenames import CONFIG

GENERIC_CLASS = "PreTrainedTokenizerFast"  # it runs tokenizer.json as it is
_TOKEN_LISTS = (
    "additional_special_tokens",
    "extra_special_tokens",
    "model_specific_special_tokens",
)
# These are now in files of their own, or tell where the source's files were.
_DROPPED = ("chat_template", "name_or_path", "is_local", "fast_tokenizer_files")


def tokenizer_config(spec: Spec, source: Source) -> dict[str, Any]:
    texts = token_texts(spec)
    config: dict[str, Any] = {
        "tokenizer_class": GENERIC_CLASS,
        "clean_up_tokenization_spaces": False,
    }
    config |= _carried(source, set(texts.values()))
    config["tokenizer_class"] = GENERIC_CLASS
    config |= _role_tokens(spec, source, texts)
    if any(type_id for _, type_id in spec.post.pair):
        config.setdefault("model_input_names", ["input_ids", "token_type_ids", "attention_mask"])
    if "added_tokens_decoder" in config:
        config["added_tokens_decoder"] = listed_tokens(spec)
    return config


def stored_settings(spec: Spec, source: Source) -> dict[str, Any]:
    """What the source's tokenizer.json says about truncation, padding and offsets."""
    file = source.json("tokenizer.json")
    if file.get("version", "1.0") != "1.0":
        return {}
    stored = {
        key: file[key] for key in ("truncation", "padding") if isinstance(file.get(key), dict)
    }
    if "padding" in stored:
        texts = token_texts(spec)
        pad = source.changed_roles(spec).get("pad")
        if pad is None and type(old := stored["padding"].get("pad_id")) is int:
            pad = source.new_id(old)
        if pad not in texts:
            del stored["padding"]
        elif pad != stored["padding"].get("pad_id"):
            stored["padding"] |= {"pad_id": pad, "pad_token": texts[pad]}
    # A template that is equal in its IDs would not trim the spaces from offsets as this one may.
    with suppress(Malformed):
        if file.get("post_processor") and read_post(Fields(file)) == spec.post:
            stored["post_processor"] = file["post_processor"]
    return stored


def listed_tokens(spec: Spec) -> dict[str, dict[str, Any]]:
    return {str(token.id): added_fields(token) for token in spec.added}


def _carried(source: Source, tokens: Container[str]) -> dict[str, Any]:
    """A setting may name only `tokens`: transformers would give any other an ID past the end."""
    config = source.json(CONFIG)
    if "added_tokens_decoder" not in config:  # which makes transformers ignore the older file
        config |= source.json("special_tokens_map.json")
    carried: dict[str, Any] = {}
    for key, value in config.items():
        if key in _DROPPED or key.endswith("_file"):
            continue
        if key in _TOKEN_LISTS and isinstance(value, list):
            carried[key] = [text for text in map(_text, value) if text in tokens]
        elif key in _TOKEN_LISTS and isinstance(value, dict):
            named = {name: _text(token) for name, token in value.items()}
            carried[key] = {name: text for name, text in named.items() if text in tokens}
        elif key.endswith("_token") and (text := _text(value)):
            if text in tokens:
                carried[key] = text
        else:
            carried[key] = value
    return carried


def _text(token: object) -> str:
    """A token is given as its text, or as an object with its flags."""
    text = token.get("content") if isinstance(token, dict) else token
    return text if isinstance(text, str) else ""


def _role_tokens(spec: Spec, source: Source, texts: Mapping[int, str]) -> dict[str, str]:
    roles = dict(spec.roles)
    is_newly_trained = not (source.spec or spec.format)
    if is_newly_trained and "eos" in roles and not spec.chat_templates:
        roles.setdefault("pad", roles["eos"])
    return {f"{role}_token": texts[roles[role]] for role in ROLES if role in roles}
