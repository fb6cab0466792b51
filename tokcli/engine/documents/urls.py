"""Tells URLs from paths, and keeps their credentials out of everything that is shown or stored."""

from __future__ import annotations

import os

from tokcli.engine.errors import Option, OptionError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Url(str):
    """A URL whose value as a string holds no credentials. Only `address` does.

    A query may hold a signature or a token, so a digest stands for it, which tells two apart.
    """

    address: str
    found: Any  # what is at the address, once `remote` has asked

    def __new__(cls, address: str) -> Url:
        import re

        shown = re.sub(r"://[^/]*@", "://", address)
        base, _, query = shown.partition("?")
        if "=" in query or (query and base.lower().startswith("http")):
            from zlib import crc32

            shown = f"{base}?{crc32(os.fsencode(query)) & 0xFFFFFF:06x}"
        url = super().__new__(cls, shown)
        url.address, url.found = address, None
        return url

    def __reduce__(self) -> tuple[type[Url], tuple[str]]:
        return Url, (self.address,)


def as_typed(argument: str) -> str:
    return argument.address if isinstance(argument, Url) else argument


def is_url(name: str) -> bool:
    """Whether `name` starts with a scheme, or with a chain such as `simplecache::s3://`."""
    scheme, found, _ = name.partition("://")
    letters = scheme.translate(dict.fromkeys(b"+-_:")) if found else ""
    return len(letters) > 1 and letters.isascii() and letters.isalnum()  # `C://` is a drive


def location(path: str | os.PathLike[str]) -> str:
    """An input's name: a `Url` if it is one. The URL of a local file or folder becomes its path."""
    name = os.fspath(path)
    if isinstance(name, Url) or not is_url(name):
        return name
    if name.startswith("file://"):
        from urllib.parse import unquote

        local = name.removeprefix("file://").removeprefix("localhost")
        for spelling in (local, unquote(local)):
            if os.path.exists(spelling):
                return spelling
    return Url(name)


def check_not_url(option: str, path: str) -> None:
    """Otherwise `s3://bucket/x` would be written in a local folder named `s3:`."""
    if is_url(path):
        raise OptionError(
            "{} is a URL, and {} must be a local path.\nWrite it here, and then upload it.",
            str(Url(path)),
            Option(option),
        )
