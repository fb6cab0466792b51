"""Gives a choice of `allow_special` one form, in which it can be stored and compared."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from tokcli.engine.runtime.base import BaseTokenizer

Allowed = bool | tuple[str, ...]


def check_allowed(tokenizer: BaseTokenizer, allow_special: bool | Collection[str]) -> Allowed:
    """False for no special token, True for all, and otherwise the sorted texts."""
    if isinstance(allow_special, int) or not hasattr(allow_special, "__len__"):
        return bool(allow_special)
    tokenizer.count("", allow_special=allow_special)  # refuses a text that is no special token
    texts = tuple(sorted(set(allow_special)))
    return texts if 0 < len(texts) < len(tokenizer.special_tokens) else bool(texts)
