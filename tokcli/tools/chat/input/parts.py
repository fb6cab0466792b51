"""What a message is made of, once a provider's own spelling is gone.

A string is text. With `Thought`, `Call` and `Result`, that is all that a chat template can show.
Everything else is a `Part`.
"""

from __future__ import annotations

import base64
import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

# The kinds of `Part`.
IMAGE, AUDIO, VIDEO, FILE = "image", "audio", "video", "file"
ENCRYPTED_REASONING = "encrypted reasoning"
STORED_HISTORY = "stored history"
SERVER_TOOL = "server tool"  # or any other tool whose definition only the provider has
SERVER_RESULT = "server tool result"
SCHEMA_REFERENCE = "schema reference"  # a `$ref` whose target cannot be written out
UNKNOWN = "unknown"
# These change a provider's bill, but a template that passes over them loses nothing.
SIGNATURE = "thought signature"
DOCUMENT = "document"  # its text is in the message
LOADED_TOOL = "loaded tool"  # a deferred tool enters the prompt here
COMPACTION = "compaction"  # the provider ignores what comes before it
BILLING_ONLY = (SIGNATURE, DOCUMENT, LOADED_TOOL, COMPACTION)
CITED = "citations"  # the `detail` of a document that the model is to cite

_TEXT_TYPES = ("text/", "application/json", "application/xml", "application/x-javascript")


@dataclass(frozen=True)
class Part:
    """Something in a request that has no text for a template.

    Attributes:
        kind: One of the constants above, such as "image".
        type: What the request calls it, such as "input_image" or "web_search_20250305".
        where: Such as "message 3", "tool 2" or "the request".
        message: The index of the message that it is in, or else of the next one. None if it belongs
            to the whole request.
        data: Its bytes in base64, if they are in the request.
        detail: The resolution that an image is to be read at, or `CITED`.
        tool: The definition of a loaded tool, if it comes with one.
    """

    kind: str
    type: str
    where: str = "the request"
    message: int | None = None
    data: str | None = field(default=None, repr=False)
    detail: str | None = None
    tool: Any = field(default=None, repr=False, compare=False)

    def to_dict(self) -> dict[str, str]:
        return {"kind": self.kind, "type": self.type, "where": self.where}

    def __str__(self) -> str:
        named = self.kind if self.type == self.kind else f"{self.kind} ({self.type})"
        return f"{named} in {self.where}"


class Thought(NamedTuple):
    text: str


class Call(NamedTuple):
    name: Any
    arguments: Any
    id: Any = None


class Result(NamedTuple):
    content: Any  # a string, or a list of parts
    id: Any = None
    name: Any = None


Content = str | Thought | Call | Result | Part


def unknown(value: Any) -> Part:
    """Named by its type, or else by its keys. The name is cut and escaped, since it is printed."""
    if isinstance(value, dict):
        name = value["type"] if isinstance(value.get("type"), str) else ", ".join(value)
    else:
        name = type(value).__name__
    return Part(UNKNOWN, label(name or "empty"))


def label(name: str) -> str:
    return ascii(name[:60])[1:-1]


def media(type: str, media_type: Any, data: Any, detail: Any = None) -> list[Content]:
    """A file of any media type. `data` is base64 or a data URL; anything else is not inline."""
    media_type = media_type.lower() if isinstance(media_type, str) else ""
    if not isinstance(data, str):
        data = None
    elif data.startswith("data:"):
        header, _, data = data.partition(",")
        media_type = media_type or header.removeprefix("data:").lower()
    elif ":" in data[:16]:
        data = None
    if data is not None and media_type.startswith(_TEXT_TYPES):
        try:
            return [Part(DOCUMENT, type), decoded(data).decode()]
        except ValueError:
            return [Part(FILE, type)]
    kind = media_type.partition("/")[0]
    detail = detail.lower() if isinstance(detail, str) else None
    return [Part(kind if kind in (IMAGE, AUDIO, VIDEO) else FILE, type, data=data, detail=detail)]


def decoded(data: str) -> bytes:
    """Google's SDK writes the URL-safe alphabet, and others the standard one. This reads both."""
    return base64.b64decode(data.replace("-", "+").replace("_", "/") + "==")


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def without(item: dict[str, Any], *keys: str) -> dict[str, Any]:
    """Without these keys, and without any whose value is None."""
    return {key: value for key, value in item.items() if key not in keys and value is not None}


def as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    """The SDKs take one value in place of a list of one."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
