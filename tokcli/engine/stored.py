"""Reads the JSON of files that users keep, which state their format and its version."""

from __future__ import annotations

import json
from typing import TypeVar

from tokcli.engine.errors import TokcliError

Value = TypeVar("Value")


def read_stored(
    data: bytes, shape: type[Value], *, path: str, format: str, version: int, what: str
) -> Value:
    """`data` as the dataclass `shape`. `what` names the kind of file, as in "a counts file"."""
    from pydantic import TypeAdapter, ValidationError

    try:
        fields = json.loads(data)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict) or fields.get("format") != format:
        raise TokcliError(f"{path} is not {what}, or is damaged.")
    found = fields.get("version")
    if isinstance(found, int) and found > version:
        raise TokcliError(
            f"{path} is {what} of format version {found}, and this tokcli reads up to version "
            f"{version}. Upgrade tokcli."
        )
    try:
        return TypeAdapter(shape).validate_python(fields)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise TokcliError(f"{path} is damaged at {where}: {first['msg']}.") from None
