"""Checks the format and version that a stored JSON file states, with no slow import."""

from __future__ import annotations

import json

from tokcli.engine.errors import TokcliError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class NewerFormat(TokcliError):
    """A later tokcli wrote the file."""


def check_version(found: int, supported: int, subject: str) -> None:
    """Refuses a file of a later version. The error reads "`subject` version 2, and …"."""
    if found > supported:
        raise NewerFormat(
            f"{subject} version {found}, and this tokcli reads up to version {supported}. "
            "Upgrade tokcli."
        )


def read_fields(data: bytes, *, path: str, format: str, version: int, what: str) -> dict[str, Any]:
    """The JSON object in `data`, with its other fields unchecked. See `read_versioned`."""
    try:
        fields = json.loads(data)
    except (ValueError, RecursionError) as error:
        if isinstance(error, json.JSONDecodeError) and format in error.doc:
            raise TokcliError(f"{path} is damaged: it is not JSON ({error}).") from None
        fields = None
    if not isinstance(fields, dict) or fields.get("format") != format:
        raise TokcliError(f"{path} is not {what}, or is damaged.")
    if type(found := fields.get("version")) is not int or found < 1:
        raise TokcliError(f"{path} is damaged: its version is no whole number from 1.")
    check_version(found, version, f"{path} is {what} of format")
    return fields
