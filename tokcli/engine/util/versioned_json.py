"""Reads the JSON of files that users keep, which state their format and its version."""

from __future__ import annotations

import json
from typing import Annotated, TypeVar

import xxhash

from tokcli.engine.errors import TokcliError
from tokcli.engine.util.format_header import read_fields

Value = TypeVar("Value")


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

    fields = read_fields(data, path=path, format=format, version=version, what=what)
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
