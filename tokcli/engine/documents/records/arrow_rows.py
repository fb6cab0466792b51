"""Turns the rows of an Arrow table back into the JSON that they were made from.

Every struct of a column has the keys of all the others, so Arrow fills in null for those that a
record lacked. It cannot tell them from nulls that were written, and all are dropped. A column of
JSON, which `datasets` uses for values of mixed shape, has no such padding and keeps its nulls.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

Restore = Callable[[Any], Any]


def restored_rows(rows: Any) -> list[dict[str, Any]]:
    """The rows of a batch. A column that is null stays, so that an error can name it."""
    records: list[dict[str, Any]] = rows.to_pylist()
    for field in rows.schema:
        if restore := _restorer(field):
            for record in records:
                if (value := record[field.name]) is not None:
                    record[field.name] = restore(value)
    return records


def _restorer(field: Any) -> Restore | None:
    """What restores a value of this field, or None if it is right as it is."""
    import pyarrow as pa  # optional: `columns` says how to install it

    kind = field.type
    # Before version 19, pyarrow does not know the JSON type, and leaves its name in the metadata.
    unknown = (field.metadata or {}).get(b"ARROW:extension:name")
    if getattr(kind, "extension_name", None) == "arrow.json" or unknown == b"arrow.json":
        return _parsed
    if pa.types.is_struct(kind):
        inner = {child.name: one for child in kind if (one := _restorer(child))}
        return lambda value: {
            key: inner[key](item) if key in inner else item
            for key, item in value.items()
            if item is not None
        }
    if pa.types.is_map(kind):
        of_item = _restorer(kind.item_field)
        return lambda pairs: {str(key): _apply(of_item, item) for key, item in pairs}
    is_list = pa.types.is_nested(kind) and hasattr(kind, "value_field")
    if is_list and (of_item := _restorer(kind.value_field)):
        return lambda items: [_apply(of_item, item) for item in items]
    return None


def _apply(restore: Restore | None, value: Any) -> Any:
    return value if restore is None or value is None else restore(value)


def _parsed(text: str) -> Any:
    """Arrow does not check that such a column holds JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
