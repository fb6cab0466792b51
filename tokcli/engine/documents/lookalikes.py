"""Texts that are not records but seem to hold the wanted field, which is worth a warning."""

from __future__ import annotations

import re

from tokcli.engine.errors import Message, Option

_JSON_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:```\w*\s+|//.*\s+|/\*.*\*/\s*)*(?:\[\s*)?\{")
_PADDED_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?([a-z_0-9]+(?:, [a-z_0-9]+)+)\r?\n")


def lookalike_warning(name: str, start: bytes, field: str) -> str | None:
    """For JSON in another shape, such as pandas' columns, and for a header like `id, text`."""
    if _JSON_START.match(start[:1024]) and _has_many(start, re.escape(field.encode())):
        return Message(
            '{} is read as plain text, JSON and all, though it has "{}" fields.\n'
            "For those, save it as JSON Lines or as one array of objects, with nothing around it.",
            name,
            field,
        )
    if (header := _PADDED_HEADER.match(start)) and field.encode() in header[1].split(b", "):
        return Message(
            "{} is read as plain text. If it is a table, add {}.",
            name,
            Option("input_format", "csv"),
        )
    return None


def _has_many(start: bytes, key: bytes) -> bool:
    """Whether the key is repeated, or names a column of values."""
    column = rb'"%s"\s*:\s*[\[{]|"columns"\s*:\s*\[[^\]]{0,1000}"%s"' % (key, key)
    return len(re.findall(rb'"%s"\s*:' % key, start)) > 1 or bool(re.search(column, start))
