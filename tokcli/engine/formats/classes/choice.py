"""Which class AutoTokenizer takes for a folder."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from tokcli.engine.formats.classes.model_types import CLASS_OF_TYPE, OVERRIDING_TYPES
from tokcli.engine.formats.classes.table import GENERIC, RECIPES, UNMATCHED
from tokcli.engine.formats.hf_folder import companion
from tokcli.engine.formats.json_fields import short_repr
from tokcli.engine.formats.limits import Malformed
from tokcli.engine.util.filenames import CONFIG, MODEL_CONFIG

_GENERIC_NAMES = ("PreTrained", "PythonBackend", "Bloom", "MistralCommonBackend")


class Choice(NamedTuple):
    """Classes are named as in the table, and "" is none.

    Attributes:
        name: The class that AutoTokenizer takes.
        declared: The class that the folder names, which its model type may override.
        has_own_code: The class is the folder's own Python code, which reads no tokenizer.json.
    """

    name: str
    declared: str = ""
    has_own_code: bool = False


def choose(files: Mapping[str, bytes], is_byte_level: bool = False) -> Choice:
    """`is_byte_level` is whether the folder has a tokenizer.json with a ByteLevel step."""
    config, model = values_of(files, CONFIG), values_of(files, MODEL_CONFIG)
    declared = _short(_text(config, "tokenizer_class") or _text(model, "tokenizer_class"))
    model_type = _text(model, "model_type")
    usual = CLASS_OF_TYPE.get(model_type, "")
    overrides = not OVERRIDING_TYPES.isdisjoint([model_type, _text(model, "model_name")])

    code = config.get("auto_map")
    code = code.get("AutoTokenizer") if isinstance(code, dict) else code
    if isinstance(code, list) and code:
        # The folder's code runs only where transformers has none for the class or the model.
        if declared in RECIPES or declared in UNMATCHED:
            return Choice(declared, declared)
        if usual:
            return Choice(GENERIC if declared else usual, declared)
        name = declared or _short(str(code[0] or code[-1]).rpartition(".")[2])
        return Choice(name, name, has_own_code=len(code) < 2 or not code[1])
    if declared == "Llama" and is_byte_level and not overrides:
        return Choice(GENERIC, declared)
    if usual and (usual == GENERIC or overrides):
        return Choice(usual, declared)
    if model_type == "encoder-decoder" and isinstance(model.get("encoder"), dict):
        usual = CLASS_OF_TYPE.get(_text(model["encoder"], "model_type"), "")
    if declared or usual:
        return Choice(declared or usual, declared)
    return Choice(GENERIC if CONFIG in files or model_type else "")


def full_name(name: str) -> str:
    """The name as transformers has it, and safe to show."""
    full = name if "Tokenizer" in name else f"{name}Tokenizer"
    return full if full.isidentifier() and len(full) < 60 else short_repr(full)


def _short(name: str) -> str:
    name = name.removesuffix("Fast").removesuffix("Tokenizer")
    return GENERIC if name in _GENERIC_NAMES else name


def values_of(files: Mapping[str, bytes], name: str) -> dict[str, Any]:
    """A config.json may be another program's, so one that cannot be parsed says nothing."""
    try:
        return companion(files, name).values
    except Malformed:
        return {}


def _text(values: Mapping[str, Any], key: str) -> str:
    value = values.get(key)
    return value if isinstance(value, str) else ""
