"""config.json and generation_config.json, with the new size and the new IDs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tokcli.engine.formats.model_folder.source import Source
from tokcli.engine.spec import Spec

_ID_KEYS = ("_token_id", "_token_ids", "_token_index", "suppress_tokens")
_PHRASE_KEYS = ("bad_words_ids", "force_words_ids")
# Where a model of several parts keeps the settings of the part that reads text.
_TEXT_PARTS = ("text_config", "llm_config", "language_config", "thinker_config")
# These count positions from `pad_token_id`, so another one would move every position's vector.
_POSITIONS_FROM_PAD = ("roberta", "xlm-roberta", "xlm-roberta-xl", "camembert", "longformer")


def generation_config(config: Mapping[str, Any], spec: Spec, source: Source) -> dict[str, Any]:
    return _with_roles(_renumbered(config, source), source.changed_roles(spec))


def model_config(
    config: Mapping[str, Any], spec: Spec, source: Source, old_rows: int, rows: int
) -> dict[str, Any]:
    """`rows` is the new height of the embedding matrix."""
    roles = source.changed_roles(spec)
    if config.get("model_type") in _POSITIONS_FROM_PAD:
        roles.pop("pad", None)
    updated = _with_roles(_renumbered(config, source), roles)
    return _with_size(updated, old_rows, rows)


def _with_roles(config: Mapping[str, Any], roles: Mapping[str, int | None]) -> dict[str, Any]:
    """A list of EOS IDs gains the new one, since the model still ends its turns with the others."""
    updated = dict(config)
    for role in ("bos", "eos", "pad"):
        if role in roles:
            key, id = f"{role}_token_id", roles[role]
            before = config.get(key)
            if not isinstance(before, list):
                updated[key] = id
            elif id is not None and id not in before:
                updated[key] = [id, *before]
    for part in _text_parts(config):
        stated = {role: id for role, id in roles.items() if f"{role}_token_id" in config[part]}
        updated[part] = _with_roles(config[part], stated)
    return updated


def _renumbered(config: Mapping[str, Any], source: Source) -> dict[str, Any]:
    def renumber(ids: Any) -> Any:
        if isinstance(ids, list):
            return [new for new in map(renumber, ids) if new is not None]
        return source.new_id(ids) if type(ids) is int and ids >= 0 else ids

    updated = dict(config)
    if source.new_ids is None:
        return updated
    for key, value in config.items():
        if key.endswith(_ID_KEYS):
            updated[key] = renumber(value)
        elif key.endswith("_to_id") and isinstance(value, dict):  # Whisper's languages and tasks
            pairs = ((name, renumber(id)) for name, id in value.items())
            updated[key] = {name: id for name, id in pairs if id is not None}
        elif key == "forced_decoder_ids" and value:
            updated[key] = [[position, renumber(id)] for position, id in value]
        elif key in _PHRASE_KEYS and value:  # a phrase that lost a token is another phrase
            updated[key] = [new for old in value if len(new := renumber(old)) == len(old)] or None
        elif isinstance(value, dict):
            updated[key] = _renumbered(value, source)
    return updated


def _with_size(config: Mapping[str, Any], old_rows: int, rows: int) -> dict[str, Any]:
    """Replaces the size wherever it is stated. If it was left to a default, it is now stated."""
    updated = _replace_size(config, old_rows, rows)
    holder = updated
    while parts := _text_parts(holder):
        holder = holder[parts[0]]
    is_stated_elsewhere = holder is updated and updated != config
    if holder.get("vocab_size") is None and rows != old_rows and not is_stated_elsewhere:
        holder["vocab_size"] = rows
    return updated


def _replace_size(config: Mapping[str, Any], old_rows: int, rows: int) -> dict[str, Any]:
    updated = dict(config)
    for key, value in config.items():
        if isinstance(value, dict):
            updated[key] = _replace_size(value, old_rows, rows)
        elif "vocab_size" in key and value == old_rows:
            updated[key] = rows
    return updated


def _text_parts(config: Mapping[str, Any]) -> list[str]:
    return [part for part in _TEXT_PARTS if isinstance(config.get(part), dict)]
