"""Reads files that list tokens, one on each line."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable

from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents
from tokcli.engine.documents.texts import one_text
from tokcli.engine.errors import Option, OptionError, TokcliError
from tokcli.engine.observer import Observer

_MAX_BYTES = 16_000_000
_ARRAY_START = re.compile(rb'(?m)^\[\s*"')


def read_tokens(paths: Iterable[str], charset: str | None, observer: Observer) -> list[str]:
    """Spaces around a token and empty lines do not count.

    A file named *.json may instead be one array of strings, which can hold any token.
    """
    tokens = []
    for path in paths:
        options = InputOptions([path], charset=charset)
        data = one_text(Documents(options, threads=1), _MAX_BYTES)
        if b"\0" in data:
            raise OptionError(
                "{} is UTF-16 or binary. Save it as UTF-8, or give {}.", path, Option("charset")
            )
        data = data.removeprefix("\ufeff".encode())
        found = _array(path, data) if path.lower().endswith(".json") else None
        if not (found := _lines(path, data, observer) if found is None else found):
            raise TokcliError(f"{path} lists no token. Put one on each line.")
        tokens += found
    return tokens


def _array(path: str, data: bytes) -> list[str] | None:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError) as error:
        if _ARRAY_START.search(data):  # otherwise it has a token on each line, such as [ENT]
            raise TokcliError(f"{path} is damaged JSON ({error}). Correct it.") from None
        return None
    if isinstance(value, list) and all(isinstance(token, str) and token for token in value):
        return value
    if isinstance(value, list | dict):
        raise TokcliError(f"{path} is JSON, but no array of tokens. Put one on each line.")
    return None


def _lines(path: str, data: bytes, observer: Observer) -> list[str]:
    """Nothing is unquoted, since a string literal of source code can be a token."""
    lines = [line.decode() for line in data.splitlines()]
    if spaced := next((line for line in lines if line.startswith((" ", "\t"))), None):
        observer.notice(
            f"In {path}, spaces around a token do not count. To keep them, list the tokens in a "
            f"file named *.json, as in {json.dumps([spaced[:40]])}."
        )
    return [line.strip() for line in lines if line.strip()]
