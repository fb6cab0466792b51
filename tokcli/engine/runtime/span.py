"""A token with its place in the text."""

from typing import NamedTuple


class Span(NamedTuple):
    """One token of `Tokenizer.spans`: its ID, its readable text, and where it lies.

    `start` and `end` refer to the text as it was given, before any normalizer changed it.

    >>> import tokcli
    >>> span = tokcli.load("bert").spans("A Fox")[1]
    >>> span.text, "A Fox"[span.start : span.end]
    ('fox', 'Fox')
    """

    id: int
    text: str
    start: int
    end: int
