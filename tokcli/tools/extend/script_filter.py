"""Keeps new tokens to one script.

A token that holds a letter of the script can occur only in text that holds one, so the IDs of all
other text stay. Part of a letter will do, if no other script's letters start that way: the bytes
E0 AE start Tamil letters only, while E0 alone starts those of a dozen scripts.
"""

from __future__ import annotations

import codecs
from collections import Counter
from collections.abc import Mapping
from functools import cache
from itertools import product

import regex

from tokcli.engine.errors import Option, OptionError
from tokcli.engine.metrics.scripts import script_of

ANY = "any"
_JAPANESE = ("Han", "Hiragana", "Katakana")
_MIN_KANA_SHARE = 0.1  # of the letters, in Japanese
_CONTINUATIONS = range(0x80, 0xC0)


class Script:
    def __init__(self, name: str) -> None:
        self.name = name.title()
        names = _JAPANESE if self.name == "Japanese" else (name,)
        try:
            if not regex.fullmatch(r"[A-Za-z_]+", name):
                raise regex.error(name)
            self._own = regex.compile("|".join(rf"\p{{Script={one}}}" for one in names))
        except regex.error:
            raise OptionError(
                "{} is no Unicode script. Try Tamil, Cyrillic, Japanese or {}.",
                Option("script", name),
                ANY,
            ) from None
        shared = "".join(rf"\p{{Script_Extensions={one}}}" for one in names)
        self._allowed = regex.compile(rf"(?V1)[[[{shared}]--\p{{P}}]\p{{Script=Inherited}} ▁]*")
        self._starts_letter = cache(self._only_starts_own)

    def allows(self, token: bytes) -> bool:
        """Whether a token may be part of a new one: it holds no whole foreign character."""
        return bool(self._allowed.fullmatch(token.decode(errors="ignore")))

    def is_implied_by(self, token: bytes) -> bool:
        """Whether only text in this script can hold the token."""
        decoder = codecs.getincrementaldecoder("utf-8")("ignore")
        if self._own.search(decoder.decode(token)):
            return True
        return self._starts_letter(decoder.getstate()[0])

    def _only_starts_own(self, start: bytes) -> bool:
        """Whether every letter whose UTF-8 begins with `start` is of this script."""
        length = 2
        if start >= b"\xf0":
            length = 4
        elif start >= b"\xe0":
            length = 3
        if not start or length - len(start) > 2:
            return False
        endings = product(_CONTINUATIONS, repeat=length - len(start))
        characters = b"".join(start + bytes(ending) for ending in endings).decode(errors="ignore")
        letters = regex.findall(
            r"(?V1)[[\p{L}\p{M}]--\p{Script=Zyyy}--\p{Script=Zinh}]", characters
        )
        return bool(letters) and all(map(self._own.match, letters))


def main_script(characters: Mapping[str, int]) -> Script:
    letters: Counter[str] = Counter()
    for character, count in characters.items():
        if character.isalpha():
            letters[script_of(character)] += count
    if letters["Hiragana"] + letters["Katakana"] > _MIN_KANA_SHARE * letters.total():
        letters["Japanese"] = sum(letters.pop(name, 0) for name in _JAPANESE)
    name = max(sorted(letters), key=letters.__getitem__, default="other")
    if name == "other":
        raise OptionError(
            "The corpus is not mainly in a script that tokcli recognises. "
            "Name it with {}, or lift the limit with {}.",
            Option("script"),
            Option("script", ANY),
        )
    return Script(name)
