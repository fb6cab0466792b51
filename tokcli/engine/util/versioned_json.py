"""Reads the JSON of files that users keep, which state their format and its version."""

from __future__ import annotations

import json
from typing import Annotated, TypeVar

import xxhash

from tokcli.engine.errors import TokcliError

Value = TypeVar("Value")


class NewerFormat(TokcliError):
    """A later tokcli wrote the file."""


class _CountSchema:
    """Says what `Field(ge=0)` would, and spares those who only write the import of pydantic."""

    def __get_pydantic_core_schema__(self, *_: object) -> dict[str, object]:
        return {"type": "int", "strict": True, "ge": 0, "lt": 2**63}


Count = Annotated[int, _CountSchema()]


def read_versioned(
    data: bytes, shape: type[Value], *, path: str, format: str, version: int, what: str
) -> Value:
    """`data` as the dataclass `shape`. `what` names the kind of file, as in "a counts file".

    Keys that `shape` lacks are passed over, so a later tokcli may add some within a version.
    """
    from pydantic import TypeAdapter, ValidationError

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
    if found > version:
        raise NewerFormat(
            f"{path} is {what} of format version {found}, and this tokcli reads up to version "
            f"{version}. Upgrade tokcli."
        )
    try:
        return TypeAdapter(shape).validate_python(fields)
    except ValidationError as error:
        first = error.errors()[0]
        where = " at " * bool(first["loc"]) + ".".join(map(str, first["loc"]))
        reason = first["msg"].removeprefix("Value error, ")
        raise TokcliError(f"{path} is damaged{where}: {reason}.") from None


def digest(value: object) -> str:
    """A checksum of JSON values. Stored files hold such ones, so it never changes."""
    return xxhash.xxh3_128_hexdigest(json.dumps(value).encode())
