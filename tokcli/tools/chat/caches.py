"""Caches that take no lock, and so are safe across `fork`. Two threads may both compute a value."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

from tokcli.engine.compiler.chat_metadata import ChatMetadata
from tokcli.engine.tokenizer import Tokenizer

Value = TypeVar("Value")

_MAX_ENTRIES = 16


class Cache(Generic[Value]):
    """Values that calls share, and so must never change. It is emptied when it is full."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Value] = {}

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        value = self._values.get(key)
        if value is None:
            if len(self._values) >= _MAX_ENTRIES:
                self._values.clear()
            value = self._values[key] = compute()
        return value


_METADATA: Cache[ChatMetadata] = Cache()


def chat_metadata(tokenizer: Tokenizer) -> ChatMetadata:
    """With thousands of added tokens, unpacking this takes longer than rendering a prompt does."""
    return _METADATA.get(tokenizer.engine.metadata, lambda: ChatMetadata.of(tokenizer.engine))


class lazy_property(Generic[Value]):
    """`functools.cached_property` without its lock.

    Before Python 3.12, all instances share that lock. So one slow template would hold up every
    thread, and a child that was forked meanwhile would wait for the lock for ever.
    """

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        value: Value = vars(instance).setdefault(self._compute.__name__, self._compute(instance))
        return value
