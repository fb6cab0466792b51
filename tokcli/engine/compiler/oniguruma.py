"""Translates a pattern of Oniguruma, which `tokenizers` uses, for the native regex engine.

The two differ in a few places. Oniguruma's (?m), for example, is the other's (?s).
"""

import re

from tokcli.engine.errors import TokcliError

_WORD = r"\p{Alphabetic}\p{M}\p{Nd}\p{Pc}"
_LONE_WORD = f"[{_WORD}²³¹¼½¾]"  # outside brackets, Oniguruma takes these too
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
    "xdigit": "0-9A-Fa-f",
}
_BOUNDARY = f"(?:(?<={_LONE_WORD})(?!{_LONE_WORD})|(?<!{_LONE_WORD})(?={_LONE_WORD}))"
# No line starts at the very end, which the native engine forgets inside a lookahead.
_LINE_START = r"(?:\A|(?<=\n)(?!\z))"
_OUTSIDE = {
    r"\w": _LONE_WORD,
    r"\W": f"[^{_LONE_WORD}]",
    r"\b": _BOUNDARY,
    r"\B": f"(?!{_BOUNDARY})",
    r"\Z": r"(?=\n?\z)",
}
# To the native engine, a doubled ~ or - in brackets is an operation on sets.
_INSIDE = {r"\w": _WORD, r"\W": f"[^{_WORD}]", "~": r"\~"}
_PART = re.compile(
    r"""
      \\(?P<case>[pP])\{(?P<caret>\^?)(?P<property>[^{}]*)\}
    | (?P<escape>\\[pP].? | \\U | \\u\{ | \\x[89a-fA-F][0-9a-fA-F])
    | \\. | \[:(?P<negated>\^?)(?P<posix>\w+):\] | \[\^?\]? | \] | ~ | --(?P<last>(?=\]))?
    """,
    re.DOTALL | re.VERBOSE,
)
_OPENING = re.compile(r"\(\?(?:#(?:\\.|[^\\)])*\)|(?P<flags>[A-Za-z-]+)[:)<=>])", re.DOTALL)
_ADVICE = {
    "p": r"Write a property in braces, as in \p{L}.",
    "u": r"Write a character as \x{E9}, or as itself.",
    "-": r"Write a hyphen in brackets as \-.",
    "(": "The flags are i, x and m, which lets the dot match a line end; a name is (?<name>…).",
}


def translate(pattern: str) -> str:
    parts, at, depth = [], 0, 0
    looks_ahead = "(?=" in pattern or "(?!" in pattern
    while at < len(pattern):
        if match := (None if depth else _OPENING.match(pattern, at)):
            parts.append(_opening(match))
        elif not depth and pattern[at] == "^" and looks_ahead:
            parts.append(_LINE_START)
        elif match := _PART.match(pattern, at):
            parts.append(_part(match, in_brackets=depth > 0))
            if match[0].startswith("[") and not match["posix"]:
                depth += 1
            elif match[0] == "]" and depth:
                depth -= 1
        else:
            parts.append(pattern[at])
        at = match.end() if match else at + 1
    return "".join(parts)


def _opening(match: re.Match[str]) -> str:
    if not match["flags"]:  # a comment
        return match[0]
    if match["flags"].strip("imx-"):
        raise _refusal(match[0], "(")
    return match[0].replace("m", "s")


def _part(match: re.Match[str], *, in_brackets: bool) -> str:
    text = match[0]
    if match["escape"]:
        raise _refusal(text, "p" if text[1] in "pP" else "u")
    if match["posix"]:
        members = _POSIX.get(match["posix"]) if in_brackets else None
        return f"[{match['negated']}{members}]" if members else text
    if match["case"]:
        name = match["property"].lower()
        if name in ("word", "graph", "print", "xdigit"):
            members = _LONE_WORD if name == "word" and not in_brackets else _POSIX[name]
            is_negated = (match["case"] == "P") != bool(match["caret"])
            text = f"[^{members}]" if is_negated else f"[{members}]"
        return text if in_brackets else f"(?-i:{text})"  # (?i) reaches it only in brackets
    if text == "--" and in_brackets:
        if match["last"] is None:
            raise _refusal(text, "-")
        return r"-\-"
    return (_INSIDE if in_brackets else _OUTSIDE).get(text, text)


def _refusal(text: str, kind: str) -> TokcliError:
    return TokcliError(
        f"a pattern has {text!r:.20}, which `tokenizers` refuses or reads unlike other engines. "
        + _ADVICE[kind]
    )
