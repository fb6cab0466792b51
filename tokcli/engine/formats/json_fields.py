"""Checked access to a tokenizer file's JSON. An error gives the path, such as `model.vocab`."""

from __future__ import annotations

import io
import json
import reprlib
from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar

from tokcli.engine.formats.limits import Malformed, check_id, check_lines

T = TypeVar("T")
REQUIRED: Any = object()

_KINDS = {
    bool: "true or false",
    int: "a whole number",
    str: "a string",
    list: "a list",
    dict: "an object",
    bytes: "bytes",
}


def text_of(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Malformed(
            f"byte {error.start:,} is not UTF-8. The file is cut or in another encoding; "
            "fetch it again, or save it as UTF-8."
        ) from None


def lines_of(data: bytes) -> list[str]:
    """Lines without trailing space. Only CR and LF end one, as a token may hold other breaks."""
    check_lines(data)
    return [line.rstrip() for line in io.StringIO(text_of(data).rstrip(), newline=None)]


def parse_json(data: bytes, parse_float: Callable[[str], float] | None = None) -> Fields:
    try:
        return Fields(json.loads(text_of(data), parse_float=parse_float))
    except RecursionError:
        raise Malformed("its JSON is nested hundreds of levels deep, past the limit.") from None
    except ValueError as error:
        raise Malformed(f"its JSON is cut or damaged ({error}). Fetch or save it again.") from None


def short_repr(value: object) -> str:
    """A value from a file, short and with no control character, for an error."""
    if isinstance(value, list | dict) and value:
        shown = reprlib.repr(value)  # it may be huge, or deep
    else:
        shown = repr(value) if isinstance(value, str | bytes) else json.dumps(value)
    return shown if len(shown) <= 60 else shown[:59] + "…"


def check_strings(values: Iterable[Any], where: str) -> None:
    """JSON can hold half a surrogate pair, which no text holds."""
    try:
        "".join(values).encode()
    except (TypeError, UnicodeEncodeError):
        raise Malformed(f"{where} must hold only valid Unicode strings.") from None


class Fields:
    """A JSON object. A field that is missing or null takes its default, if it has one."""

    def __init__(self, values: object, where: str = "") -> None:
        if not isinstance(values, dict):
            raise Malformed(f"{where or 'the file'} must be an object, not {short_repr(values)}.")
        self.values: dict[str, Any] = values
        self.where = where

    def __contains__(self, key: str) -> bool:
        return self.values.get(key) is not None

    def path(self, key: str) -> str:
        key = key if key.isprintable() and len(key) < 60 else short_repr(key)
        return f"{self.where}.{key}" if self.where else key

    def wrong(self, key: str, expected: str) -> Malformed:
        found = short_repr(self.values.get(key))
        return Malformed(f"{self.path(key)} must be {expected}, not {found}.")

    def get(self, key: str, kind: type[T], default: T = REQUIRED) -> T:
        value = self.values.get(key)
        if value is None:
            if default is REQUIRED:
                raise Malformed(f"{self.path(key)} is missing.")
            return default
        if type(value) is not kind:
            raise self.wrong(key, _KINDS[kind])
        if kind is str:
            check_strings([value], self.path(key))
        return value

    def count(self, key: str, default: int = REQUIRED, minimum: int = 0) -> int:
        value = self.get(key, int, default)
        if value < minimum:
            raise self.wrong(key, f"at least {minimum}")
        return min(value, 2**32 - 1)  # no text is longer, so a larger count means the same

    def token_id(self, key: str) -> int:
        return check_id(self.get(key, int), self.path(key))

    def character(self, key: str) -> str:
        value = self.get(key, str)
        if len(value) != 1:
            raise self.wrong(key, "one character")
        return value

    def choice(self, key: str, choices: Collection[str], default: str = REQUIRED) -> Any:
        value = self.get(key, str, default)
        if value not in choices:
            raise self.wrong(key, "one of " + ", ".join(choices))
        return value

    def child(self, key: str, default: dict[str, Any] = REQUIRED) -> Fields:
        return Fields(self.get(key, dict, default), self.path(key))

    def children(self, key: str, default: list[Any] = REQUIRED) -> list[Fields]:
        path = self.path(key)
        return [Fields(v, f"{path}[{i}]") for i, v in enumerate(self.get(key, list, default))]
