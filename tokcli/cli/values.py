"""Reads a flag's number when it is more than plain digits, and words what is wrong with one."""

from tokcli.engine.sizes import parse_size


def read_number(text: str, kind: type, is_id: bool) -> float | None:
    """The number that `text` spells, in bounds or not."""
    if kind is float:
        try:
            return float(text)
        except ValueError:
            return None
    if is_id and any(sign == "," or sign.isalpha() for sign in text):
        return None  # "464,206" is likelier two IDs than one
    return parse_size(text)


def lists_sizes(text: str) -> bool:
    """Whether a `--vocab` is likelier several sizes than one with its thousands marked.

    >>> [lists_sizes(text) for text in ("300,500", "8k,16k", "32,000", "128,256", "500")]
    [True, True, False, False, False]
    """
    sizes = [parse_size(part) or 0 for part in text.split(",")]
    return len(sizes) > 1 and min(sizes) > 256  # a vocabulary has at least the bytes


def number_problem(text: str, kind: type, is_id: bool, low: int | None, high: int | None) -> str:
    """Why a flag does not take `text`, as the rest of a sentence that starts with its name."""
    if read_number(text, kind, is_id) is None:
        whole = "one ID, such as 464" if is_id else "a whole number such as 8, 500 or 32k"
        return f"takes {'a number such as 0.5' if kind is float else whole}, not {text!r}."
    if high is None:
        return f"must be at least {low:,}, not {text}."
    if low is None:
        return f"must be at most {high:,}, not {text}."
    return f"must be from {low:,} to {high:,}, not {text}."
