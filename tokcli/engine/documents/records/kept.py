"""The fields that are kept beside a record's text, as values that JSON can hold."""

from __future__ import annotations

import base64
import json
import math
from collections.abc import Iterable
from typing import Any

_MISSING = object()


def kept_fields(record: bytes | dict[str, Any], paths: Iterable[str]) -> dict[str, Any]:
    """The values at those of the dotted `paths` that a line of JSON, or a table's row, has.

    >>> kept_fields(b'{"id": 7, "meta": {"tags": ["a", NaN]}}', ["id", "meta.tags", "url"])
    {'id': 7, 'meta.tags': ['a', None]}

    Raises:
        ValueError, RecursionError: Python cannot hold a value, as it is too long or too deep.
    """
    if isinstance(record, bytes):
        record = json.loads(record.decode().lstrip("\ufeff"))
    found = {path: _value_at(record, path) for path in paths}
    return {path: _plain(value) for path, value in found.items() if value is not _MISSING}


def _value_at(value: object, path: str) -> object:
    """As for the text's field, a number is an index, and a key may hold dots itself."""
    if isinstance(value, list):
        value = {str(index): item for index, item in enumerate(value)}
    if not isinstance(value, dict):
        return _MISSING
    if path in value:
        return value[path]
    for key, child in value.items():
        if path.startswith(f"{key}."):
            if child is None:
                return None
            if (found := _value_at(child, path[len(key) + 1 :])) is not _MISSING:
                return found
    return _MISSING


def _plain(value: object) -> object:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: _plain(child) for key, child in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return str(value)  # a date, a decimal or a UUID
