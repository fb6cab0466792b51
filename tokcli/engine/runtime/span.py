"""A token with its place in the text."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NamedTuple

    class _Fields(NamedTuple):
        id: int
        text: str
        start: int
        end: int

else:  # importing `typing` takes longer than encoding a line does
    from collections import namedtuple

    _Fields = namedtuple("Span", ["id", "text", "start", "end"])


class Span(_Fields):
    """One token of `Tokenizer.spans`: its ID, its readable text, and where it lies.

    `start` and `end` refer to the text as it was given, before any normalizer changed it.

    >>> import tokcli
    >>> span = tokcli.load("bert").spans("A Fox")[1]
    >>> span.text, "A Fox"[span.start : span.end]
    ('fox', 'Fox')
    """

    __slots__ = ()
