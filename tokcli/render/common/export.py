"""JSON that is safe to show."""

import json

from tokcli.render.common.escapes import OBEYED

_ESCAPES = {code: f"\\u{code:04x}" for code in (*OBEYED, *range(0xD800, 0xE000)) if code >= 0x7F}


def to_json(value: object, indent: int | None = None) -> str:
    """Text of every script stays readable, and whatever a terminal would obey is escaped."""
    text = json.dumps(value, ensure_ascii=False, indent=indent, allow_nan=False)
    return text if text.isprintable() else text.translate(_ESCAPES)
