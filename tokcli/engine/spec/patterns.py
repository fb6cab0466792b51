"""The split patterns that models share, and the native scanner that runs each."""

from __future__ import annotations

from tokcli.engine.spec import Behavior, Pattern, Split

_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SYMBOLS = r" ?[^\s\p{L}\p{N}]+"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"


def _plain_words(digits: str, spaces: str = _SPACES) -> str:
    return rf"{_CONTRACTION}|{_LEAD}\p{{L}}+|{digits}|{_SYMBOLS}[\r\n]*|{spaces}"


def _cased_words(digits: str, ending: str) -> str:
    words = f"{_LEAD}{_UPPER}*{_LOWER}+{ending}|{_LEAD}{_UPPER}+{_LOWER}*{ending}"
    return rf"{words}|{digits}|{_SYMBOLS}[\r\n/]*|{_SPACES}"


# Written so that every dialect reads them alike.
PATTERNS = {
    "gpt2": r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+",
    "cl100k": _plain_words(r"\p{N}{1,3}", rf"\s+(?![\s\S])|{_SPACES}"),
    "llama3": _plain_words(r"\p{N}{1,3}"),
    "qwen": _plain_words(r"\p{N}"),
    "o200k": _cased_words(r"\p{N}{1,3}", f"{_CONTRACTION}?"),
    "tekken": _cased_words(r"\p{N}", ""),
}

# o200k's, except that words with single spaces between them are one pre-token. It has no scanner.
_WORD = f"(?:{_UPPER}*{_LOWER}+|{_UPPER}+{_LOWER}*){_CONTRACTION}?"
SUPERWORDS = rf"{_LEAD}{_WORD}(?: {_WORD})*|\p{{N}}{{1,3}}|{_SYMBOLS}[\r\n/]*|{_SPACES}"

NEWLINES = r"[\r\n]+"

# Like o200k's, but Han characters run apart from other letters. It has no scanner.
_UPPER_NOT_HAN, _LOWER_NOT_HAN = (rf"{case[:-1]}&&[^\p{{Han}}]]" for case in (_UPPER, _LOWER))
KIMI = (
    rf"[\p{{Han}}]+|{_LEAD}{_UPPER_NOT_HAN}*{_LOWER_NOT_HAN}+{_CONTRACTION}?"
    rf"|{_LEAD}{_UPPER_NOT_HAN}+{_LOWER_NOT_HAN}*{_CONTRACTION}?"
    rf"|\p{{N}}{{1,3}}|{_SYMBOLS}[\r\n]*|{_SPACES}"
)

# The same patterns as tiktoken writes them, which mean something else to `tokenizers`.
_POSSESSIVE = {
    r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s": "gpt2",
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s": "cl100k",
}
_NAMES = {text: name for name, text in PATTERNS.items()}


def phrase_pattern(*, isolate_digits: bool, isolate_newlines: bool) -> str:
    """Text, up to and with the next group of digits, or the next line break and its indentation.

    It has no lookahead, so that a line of any length needs no backtracking. It has no scanner.
    """
    digits, line_break = r"\p{N}{1,3}", NEWLINES if isolate_newlines else r"[\r\n]\s*"
    isolated = {digits: isolate_digits, line_break: isolate_newlines}
    endings = "|".join(ending for ending, is_isolated in isolated.items() if not is_isolated)
    text = r"[^\p{N}\r\n]+" + (f"(?:{endings})?" if endings else "")
    return f"{text}|{digits}|{line_break}"


def with_newlines_isolated(pattern: str) -> str:
    """SUPERWORDS or one of PATTERNS, changed so that a run of line breaks matches by itself."""
    for joins_newlines in (r"[\r\n/]*", r"[\r\n]*", r"\s*[\r\n]+|"):
        pattern = pattern.replace(joins_newlines, "")
    pattern = pattern.replace(r"\s+", r"[^\S\r\n]+")
    return f"{pattern}|{NEWLINES}"


def split_by(pattern: str, behavior: Behavior = "isolated") -> Split:
    """The pre-tokenizer of a regular expression in the dialect of `tokenizers`."""
    return Split(Pattern(pattern, "tokenizers"), behavior)


def tiktoken_spelling(name: str) -> str:
    """A well-known pattern as tiktoken's own encodings write it."""
    return next((text for text, one in _POSSESSIVE.items() if one == name), PATTERNS[name])


def pattern_name(pattern: Pattern) -> str | None:
    """The name of a well-known pattern, which is also that of its scanner."""
    if pattern.dialect == "literal":
        return None
    if pattern.dialect == "tiktoken" and pattern.text in _POSSESSIVE:
        return _POSSESSIVE[pattern.text]
    return _NAMES.get(pattern.text)
