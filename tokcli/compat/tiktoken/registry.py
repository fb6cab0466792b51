"""Encodings by name: OpenAI's, and those of the plugins in the namespace package `tiktoken_ext`."""

from __future__ import annotations

import os
from _thread import RLock  # `threading` is slow to import

from tokcli.compat.tiktoken import openai_public
from tokcli.compat.tiktoken.core import ENCODINGS, Encoding

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tokcli.compat.tiktoken.openai_public import Constructor

# None until a call needs the plugins, since looking for them takes longer than a warm load.
ENCODING_CONSTRUCTORS: dict[str, Constructor] | None = None
_lock = RLock()


def _renew_lock() -> None:
    """A forked child lacks the thread that may have held it."""
    global _lock
    _lock = RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


def get_encoding(encoding_name: str) -> Encoding:
    """The encoding of that name, which is loaded once. An unknown name raises ValueError.

    >>> from tokcli.compat import tiktoken
    >>> tiktoken.get_encoding("cl100k_base").encode("The quick brown fox")
    [791, 4062, 14198, 39935]
    """
    if not isinstance(encoding_name, str):
        raise ValueError(f"An encoding's name is a string, not {type(encoding_name).__name__}.")
    if encoding_name not in ENCODINGS:
        with _lock:
            if encoding_name not in ENCODINGS:
                ENCODINGS[encoding_name] = _load(encoding_name)
    return ENCODINGS[encoding_name]


Encoding._get_registered = get_encoding


def list_encoding_names() -> list[str]:
    """Every name that `get_encoding` takes.

    >>> from tokcli.compat import tiktoken
    >>> tiktoken.list_encoding_names()[:3]
    ['gpt2', 'r50k_base', 'p50k_base']
    """
    return list(_find_constructors())


def _load(name: str) -> Encoding:
    known = ENCODING_CONSTRUCTORS or openai_public.ENCODING_CONSTRUCTORS
    constructor = known.get(name) or _find_constructors().get(name)
    if constructor is None:
        raise ValueError(f"Unknown encoding {name}. Choose from {', '.join(_find_constructors())}.")
    if isinstance(constructor, openai_public.PublicEncoding):
        return constructor.open()
    return Encoding(**constructor())


def _find_constructors() -> dict[str, Constructor]:
    global ENCODING_CONSTRUCTORS
    from importlib import import_module

    with _lock:
        if ENCODING_CONSTRUCTORS is None:
            found = dict(openai_public.ENCODING_CONSTRUCTORS)
            for plugin in _plugin_names():
                offered = getattr(import_module(plugin), "ENCODING_CONSTRUCTORS", None)
                if offered is None:
                    raise ValueError(f"The plugin {plugin} has no ENCODING_CONSTRUCTORS.")
                if taken := found.keys() & offered.keys():
                    raise ValueError(f"The plugin {plugin} reuses the name {min(taken)}.")
                found |= offered
            ENCODING_CONSTRUCTORS = found
        return ENCODING_CONSTRUCTORS


def _plugin_names() -> list[str]:
    """All but the stock library's own, whose encodings are here already."""
    from importlib.util import find_spec
    from pkgutil import iter_modules

    package = find_spec("tiktoken_ext")
    folders = (package and package.submodule_search_locations) or []
    names = (module.name for module in iter_modules(folders, "tiktoken_ext."))
    return [name for name in names if name != openai_public.PLUGIN_NAME]
