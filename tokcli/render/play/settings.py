"""What `play` starts with."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tokcli.engine.observer import Observer
from tokcli.engine.pricing import Pricing
from tokcli.engine.tokenizer import Tokenizer


@dataclass(frozen=True)
class Settings:
    """What the command line chose.

    Attributes:
        load: Gives the tokenizer of a name that is typed. It is called on another thread.
        names: The names to complete.
        chat: The keywords of `chat`, for the chat view.
    """

    load: Callable[[str, Observer], Tokenizer]
    names: Sequence[str]
    chat: Mapping[str, Any]
    pricing: Pricing | None = None
    allow_special: bool = False
    add_special: bool = False
    color: bool = True

    def specials(self, is_on: bool) -> dict[str, bool]:
        """Switched on, special tokens are as the flags chose, or else both read and added."""
        is_chosen = self.allow_special or self.add_special
        return {
            "allow_special": is_on and (self.allow_special or not is_chosen),
            "add_special": is_on and (self.add_special or not is_chosen),
        }
