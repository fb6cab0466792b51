"""Keeps users' text from steering the terminal, or a CI runner that reads the log."""

# Control codes, line and paragraph separators, and the marks that reorder text.
OBEYED = (
    *range(0x20),
    *range(0x7F, 0xA0),
    0x061C,
    0x200E,
    0x200F,
    *range(0x2028, 0x202F),
    *range(0x2066, 0x206A),
)
_STRAY_BYTES = range(0xDC80, 0xDD00)  # as Python holds them in file names and arguments


def visible(text: str, keep: str = "") -> str:
    """Users' text in a report or a message. Data gets `without_codes` alone."""
    return without_codes(without_commands(text), keep)


def without_codes(text: str, keep: str = "") -> str:
    """Spells out what a terminal would obey, as in `\\x1b`, but for the characters in `keep`."""
    if text.isprintable():
        return text
    escapes = {code: repr(chr(code))[1:-1] for code in OBEYED if chr(code) not in keep}
    escapes |= {code: f"\\x{code & 0xFF:02x}" for code in _STRAY_BYTES}
    return text.translate(escapes)


def without_commands(text: str) -> str:
    """Puts a backslash in `##[error]` and `##vso[task…]`, which CI obeys anywhere in a line."""
    if "##" not in text:
        return text
    import re

    return re.sub(r"##(?:vso)?(?=\[[A-Za-z])", r"\g<0>\\", text)


def command_guard(line: str) -> str:
    """What to print before a line, which GitHub Actions would obey if it started with `::`."""
    return "\\" if line.lstrip().startswith("::") else ""
