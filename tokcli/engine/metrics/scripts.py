"""The Unicode script that a letter belongs to."""

import regex

_SCRIPTS = (
    "Latin Cyrillic Greek Arabic Hebrew Han Hiragana Katakana Hangul Thai Lao Khmer Myanmar "
    "Devanagari Bengali Gurmukhi Gujarati Oriya Tamil Telugu Kannada Malayalam Sinhala Tibetan "
    "Georgian Armenian Ethiopic Mongolian Syriac Thaana Cherokee Tifinagh"
)
_ANY_SCRIPT = regex.compile("|".join(rf"(?P<{n}>\p{{Script={n}}})" for n in _SCRIPTS.split()))


def script_of(character: str) -> str:
    found = _ANY_SCRIPT.match(character)
    return (found and found.lastgroup) or "other"
