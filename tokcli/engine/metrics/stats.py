"""The counts of a text under one tokenizer, and the ratios between them."""

from __future__ import annotations

from dataclasses import dataclass
from operator import add


@dataclass(frozen=True)
class Stats:
    """Counts, which add up with `+`. A ratio is None where its divisor is 0."""

    tokens: int = 0
    words: int = 0
    chars: int = 0
    bytes: int = 0
    documents: int = 0
    letters: int = 0
    unspaced_letters: int = 0  # those in scripts that put no spaces between words
    unknown: int = 0  # how often the model gave its unknown token
    dropped: int = 0  # bytes that have no token
    changed: int = 0  # inputs that decode to another text

    def __add__(self, other: Stats) -> Stats:
        return Stats(*map(add, vars(self).values(), vars(other).values()))

    @property
    def has_words(self) -> bool:
        """False where most letters are in a script without spaces, whose words no rule finds."""
        return 2 * self.unspaced_letters <= self.letters

    @property
    def lossless(self) -> bool:
        return not (self.unknown or self.dropped or self.changed)

    @property
    def tokens_per_word(self) -> float | None:
        return divide(self.tokens, self.words) if self.has_words else None

    @property
    def tokens_per_char(self) -> float | None:
        return divide(self.tokens, self.chars)

    @property
    def chars_per_token(self) -> float | None:
        return divide(self.chars, self.tokens)

    @property
    def bytes_per_token(self) -> float | None:
        return divide(self.bytes, self.tokens)

    @property
    def unknown_share(self) -> float | None:
        return divide(self.unknown, self.tokens)

    def to_dict(self) -> dict[str, object]:
        """The figures that JSON reports give."""
        names = (
            *("tokens", "words", "chars", "bytes", "documents"),
            *("tokens_per_word", "tokens_per_char", "chars_per_token", "bytes_per_token"),
            *("unknown", "unknown_share", "lossless"),
        )
        return {name: getattr(self, name) for name in names}


def divide(part: float, whole: float) -> float | None:
    return part / whole if whole else None
