"""Reads the JSON of files that users keep, which state their format and its version."""

from __future__ import annotations

import json
from functools import cache
from typing import Annotated, Any, TypeVar, cast

import xxhash

from tokcli.engine.errors import TokcliError
from tokcli.engine.util.format_header import read_fields

Shape = TypeVar("Shape")


class _CountSchema:
    """The schema of `Field(ge=0)`, written out so that code which only writes needs no pydantic."""

    def __get_pydantic_core_schema__(self, *_: object) -> dict[str, object]:
        return {"type": "int", "strict": True, "ge": 0, "lt": 2**63}


Count = Annotated[int, _CountSchema()]


def read_versioned(
    data: bytes, shape: type[Shape], *, path: str, format: str, version: int, what: str
) -> Shape:
    """`data` as the dataclass `shape`. `what` names the kind of file, as in "a counts file".

    Keys that `shape` lacks are passed over, so a later tokcli may add some within a version.
    """
    from pydantic import ValidationError

    fields = read_fields(data, path=path, format=format, version=version, what=what)
    try:
        return cast("Shape", _adapter(cast("Any", shape)).validate_python(fields))
    except ValidationError as error:
        first = error.errors()[0]
        where = " at " + ".".join(map(str, first["loc"])) if first["loc"] else ""
        reason = first["msg"].removeprefix("Value error, ")
        raise TokcliError(f"{path} is damaged{where}: {reason}.") from None


@cache
def _adapter(shape: Any) -> Any:
    """Making one takes much longer than using it, and a job may read thousands of unit records."""
    from pydantic import TypeAdapter

    return TypeAdapter(shape)


def digest(value: object) -> str:
    """A checksum of JSON values. Stored files hold these, so it must never change."""
    return xxhash.xxh3_128_hexdigest(json.dumps(value).encode())
