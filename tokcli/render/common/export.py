"""JSON that is safe to show."""

import json

from tokcli.engine.documents.blocks import Location
from tokcli.engine.tokenizer import Tokenizer
from tokcli.render.common.escapes import OBEYED

_ESCAPES = {code: f"\\u{code:04x}" for code in (*OBEYED, *range(0xD800, 0xE000)) if code >= 0x7F}


def to_json(value: object, indent: int | None = None) -> str:
    """Text of every script stays readable, and whatever a terminal would obey is escaped."""
    text = json.dumps(value, ensure_ascii=False, indent=indent, allow_nan=False)
    return text if text.isprintable() else text.translate(_ESCAPES)


def identity(tokenizer: Tokenizer) -> dict[str, object]:
    """How a report says which tokenizer it is about."""
    return {"tokenizer": tokenizer.name, "fingerprint": tokenizer.fingerprint}


def where(place: Location, key: str) -> dict[str, str | int]:
    """A document's place, such as `{key: "a.jsonl", "line": 3}`."""
    return {key: place.source.name, **({place.unit: place.record} if place.unit else {})}
