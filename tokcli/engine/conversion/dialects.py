r"""Translates a pattern to the other regex dialect.

`\p{N}{1,3}+` is possessive to tiktoken and a repeated group to `tokenizers`. `^` and `$` mean the
ends of the text to the first, and those of a line to the second.
"""

from __future__ import annotations

import regex

from tokcli.engine.spec import Pattern
from tokcli.engine.spec.patterns import PATTERNS, pattern_name

_ATOM = regex.compile(
    r"""(?sx)
    (?P<atom> (?P<escape> \\[pPx]\{[^}]*\} | \\[pP]. | \\x.. | \\u.... | \\. )
            | (?P<set> \[\^?\]? (?: (?&escape) | (?&set) | [^\]] )*+ \] )
            | \( (?P<inside> (?: (?&atom) )*+ ) \)
            | [^()] )
    (?P<count> \{\d*,?\d*\} (?=\+) )? (?(count) \+ )
    """
)
_ANCHORS = {"tokenizers": {"^": r"\A", "$": r"\z"}, "tiktoken": {"^": "(?m:^)", "$": "(?m:$)"}}
_COUNTED = {"tokenizers": "(?>{})", "tiktoken": "(?:{})+"}


def literal(text: str) -> str:
    """A pattern that matches just `text`, in either dialect."""
    return regex.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)


def to_dialect(pattern: Pattern, dialect: str) -> str:
    """The text of a pattern that means the same to "tokenizers" or to "tiktoken"."""
    if name := pattern_name(pattern):
        return PATTERNS.get(name, pattern.text)
    if pattern.dialect == "literal":
        return literal(pattern.text)

    def translate(found: regex.Match[str]) -> str:
        count = found["count"] or ""
        atom = found[0].removesuffix(f"{count}+") if count else found[0]
        if atom.startswith("("):
            atom = f"({_ATOM.sub(translate, atom[1:-1])})"
        atom = _ANCHORS[dialect].get(atom, atom)
        return _COUNTED[dialect].format(atom + count) if count else atom

    return pattern.text if pattern.dialect == dialect else _ATOM.sub(translate, pattern.text)
