"""A token with its place in the text."""

from typing import NamedTuple


class Span(NamedTuple):
    """`text` is the token made readable. `start` and `end` refer to the text before normalizing."""

    id: int
    text: str
    start: int
    end: int
