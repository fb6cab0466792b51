"""JSON Schemas as the providers rewrite them before a model sees them."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Any
from urllib.parse import unquote

from tokcli.tools.chat.input.parts import as_object

DEFINITIONS = ("$defs", "defs", "definitions")
_NAMED_SCHEMAS = ("properties", "patternProperties", *DEFINITIONS)  # their keys are the user's
_VALUES = ("enum", "const", "default", "example", "examples", "required")  # they hold no schema
_MAX_DEPTH = 100
# References can nest so that writing each in full never ends. Once one request has repeated about
# this many characters, a definition that has been written is only named.
_MAX_REPEATED_CHARS = 1 << 20


class Inliner:
    """Replaces each `$ref` by its target, in the schemas of one request.

    Attributes:
        is_partial: A target was left out: it is not in its schema, or lies past a limit.

    >>> Inliner().inlined({"items": {"$ref": "#/$defs/Id"}, "$defs": {"Id": {"type": "integer"}}})
    {'items': {'type': 'integer'}}
    """

    def __init__(self) -> None:
        self.is_partial = False
        self._repeated_chars = 0

    def inlined(self, root: Any, repeats: int = 1) -> Any:
        """A schema that holds itself is written `repeats` deep."""
        written = {id(root)}  # by identity, since a target has many spellings

        def inline(schema: Any, within: tuple[int, ...], depth: int) -> Any:
            if isinstance(schema, list):
                return [inline(item, within, depth + 1) for item in schema]
            if not isinstance(schema, dict):
                return schema
            result = {}
            for key, value in schema.items():
                if key in _VALUES or not isinstance(value, dict | list):
                    result[key] = value
                elif key == "properties" and isinstance(value, dict):
                    result[key] = {name: inline(value[name], within, depth + 2) for name in value}
                elif key not in DEFINITIONS:
                    result[key] = inline(value, within, depth + 1)
            if not isinstance(reference := result.pop("$ref", result.pop("ref", None)), str):
                return result
            named, target = (
                {"type": reference.rpartition("/")[2]} | result,
                _target(root, reference),
            )
            if within.count(id(target)) >= repeats:
                return named
            is_repeat = id(target) in written
            is_spent = is_repeat and self._repeated_chars > _MAX_REPEATED_CHARS
            if target is None or is_spent or depth > _MAX_DEPTH:
                self.is_partial = True
                return named
            if is_repeat:
                self._repeated_chars += len(repr(target))
            written.add(id(target))
            return inline(as_object(target), (*within, id(target)), depth + 1) | result

        return inline(root, (id(root),), 0)


def compact_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _target(root: Any, reference: str) -> Any:
    """What the JSON Pointer in a reference leads to, or None. Anchors and URLs lead nowhere."""
    start, *keys = unquote(reference).split("/")
    target = root if start == "#" else None
    for key in keys:
        if isinstance(target, list) and key.isdecimal() and len(key) < 10:
            target = target[int(key)] if int(key) < len(target) else None
        else:
            target = as_object(target).get(key.replace("~1", "/").replace("~0", "~"))
    return target


def without_keywords(schema: Any, keywords: Collection[str]) -> Any:
    """A property that happens to have such a name stays."""
    if isinstance(schema, list):
        return [without_keywords(item, keywords) for item in schema]
    if not isinstance(schema, dict):
        return schema
    result = {}
    for key, value in schema.items():
        if key in _NAMED_SCHEMAS and isinstance(value, dict):
            result[key] = {name: without_keywords(one, keywords) for name, one in value.items()}
        elif key not in keywords:
            result[key] = value if key in _VALUES else without_keywords(value, keywords)
    return result
