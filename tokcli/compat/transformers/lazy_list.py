"""A real list whose items are made when it is first used."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


class LazyList(list[Any]):
    """A subclass gives `_make_items`, and starts with `_is_filled` false. It is never empty."""

    __slots__ = ("_is_filled",)
    _is_filled: bool

    def _make_items(self) -> list[Any]:
        raise NotImplementedError

    def _fill(self) -> None:
        if not self._is_filled:
            list.__setitem__(self, slice(None), self._make_items())
            self._is_filled = True

    def __bool__(self) -> bool:
        return not self._is_filled or len(self) > 0

    def __radd__(self, other: list[Any]) -> list[Any]:
        return other + list(self)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return list, (list(self),)


def _filling(name: str) -> Callable[..., Any]:
    def method(self: LazyList, *args: Any, **kwargs: Any) -> Any:
        for operand in (self, *args):
            if isinstance(operand, LazyList):
                operand._fill()
        return getattr(list, name)(self, *args, **kwargs)

    return method


# `list` reads its items directly, so each of its methods must fill it first.
for _name in (
    *("__add__", "__contains__", "__delitem__", "__eq__", "__getitem__", "__iadd__", "__imul__"),
    *("__iter__", "__len__", "__mul__", "__ne__", "__repr__", "__reversed__", "__rmul__"),
    *("__setitem__", "append", "clear", "copy", "count", "extend", "index", "insert", "pop"),
    *("remove", "reverse", "sort"),
):
    setattr(LazyList, _name, _filling(_name))
