"""Respells the few things that `tokenizers` reads otherwise than the native regex engine does."""

import re

_WORD = r"\p{Alphabetic}\p{M}\p{Nd}\p{Pc}"
_LONE_WORD = f"[{_WORD}²³¹¼½¾]"  # outside brackets, a table of Latin-1 is asked first
_GRAPHIC = r"[^\s\p{Cc}\p{Cn}]"
_POSIX = {
    "alnum": r"\p{Alphabetic}\p{Nd}",
    "alpha": r"\p{Alphabetic}",
    "blank": r"\t\p{Zs}",
    "cntrl": r"\p{Cc}",
    "digit": r"\p{Nd}",
    "graph": _GRAPHIC,
    "lower": r"\p{Lowercase}",
    "print": _GRAPHIC + r"\p{Zs}",
    "punct": r"\p{P}\p{S}",
    "space": r"\s",
    "upper": r"\p{Uppercase}",
    "word": _WORD,
}
_BOUNDARY = f"(?:(?<={_LONE_WORD})(?!{_LONE_WORD})|(?<!{_LONE_WORD})(?={_LONE_WORD}))"
_OUTSIDE = {
    r"\w": _LONE_WORD,
    r"\W": f"[^{_LONE_WORD}]",
    r"\b": _BOUNDARY,
    r"\B": f"(?!{_BOUNDARY})",
}
_INSIDE = {r"\w": _WORD, r"\W": f"[^{_WORD}]"}
_PART = re.compile(
    r"\\.|\[:(?P<negated>\^?)(?P<name>\w+):\]|\[\^?\]?|\]|\(\?[imx-]+[:)]", re.DOTALL
)


def respell(pattern: str) -> str:
    depth = 0

    def part(match: re.Match[str]) -> str:
        nonlocal depth
        text = match[0]
        if match["name"]:
            members = _POSIX.get(match["name"]) if depth else None
            return f"[{match['negated']}{members}]" if members else text
        if text.startswith("(") and not depth:
            return text.replace("m", "s")  # there, `m` lets the dot match a line end
        depth = max(0, depth + text.startswith("[") - (text == "]"))
        return (_INSIDE if depth else _OUTSIDE).get(text, text)

    return _PART.sub(part, pattern)
