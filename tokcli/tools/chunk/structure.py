"""What the chunker needs to know of a document's syntax. All offsets count characters."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

Span = tuple[int, int]

MAX_HEADING_CHARS = 200  # every chunk repeats its headings

VISIBLE = re.compile(r"\S")
_LONE_RETURN = re.compile(r"\r(?!\n)")


class DoesNotParse(Exception):
    """The document is to be chunked as text. The argument says why, after the document's name."""


class Structure(ABC):
    """A parsed document. In `text`, LF has replaced each lone CR, so that every line ends in LF."""

    def __init__(self, text: str) -> None:
        self.text = _LONE_RETURN.sub("\n", text) if "\r" in text else text

    @abstractmethod
    def spans(self) -> Iterable[Span]:
        """What to keep in one chunk if it fits. Of two that overlap, the earlier counts more."""

    @abstractmethod
    def cuts(self, floor: int, low: int, high: int) -> Iterator[int]:
        """Where to cut after `floor` and up to `high`, the best first.

        Those from `low` on come first, since an earlier one leaves the chunk short.
        """

    @abstractmethod
    def headings(self, at: int) -> tuple[str, ...]:
        """The headings that a character stands under, the outermost first."""

    def line_starts(self, low: int, high: int) -> Iterator[int]:
        """The starts of the lines from `high` down to `low`."""
        while (newline := self.text.rfind("\n", max(low - 1, 0), high)) >= 0:
            yield newline + 1
            high = newline


def visible_end(text: str, start: int, end: int) -> int:
    """The end of a span without its trailing whitespace. `rstrip` would copy the whole span."""
    while end > start:
        low = max(start, end - 256)
        if kept := len(text[low:end].rstrip()):
            return low + kept
        end = low
    return start


def heading_text(text: str) -> str:
    return " ".join(text.split())[:MAX_HEADING_CHARS]
