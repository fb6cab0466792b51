"""The one parser of sizes, such as "4k". It imports nothing, since `re` would slow a warm start."""

_SUFFIX_EXPONENTS = {"K": 3, "M": 6, "G": 9, "T": 12}
_MAX_LENGTH = 4000  # `int` refuses a longer string


def parse_size(text: str) -> int | None:
    """The whole number that `text` spells, or None. K, M, G and T are powers of 1,000.

    A comma only separates thousands, since "1,5k" may mean 1,500 or 15,000.

    >>> [parse_size(text) for text in ("4k", "1.5M", "2GB", "32_000", "32,000", "1e8", "1,5k")]
    [4000, 1500000, 2000000000, 32000, 32000, 100000000, None]
    """
    rest = text.strip().upper().replace("_", "")
    sign = -1 if rest.startswith("-") else 1
    if rest.startswith(("-", "+")):
        rest = rest[1:]
    exponent = 0
    for suffix, power in _SUFFIX_EXPONENTS.items():
        if rest.endswith((suffix, suffix + "B")):
            rest, exponent = rest.rpartition(suffix)[0], power
            break
    rest, has_exponent, written = rest.partition("E")
    if has_exponent:
        if not (written.isdecimal() and len(written) <= 2):
            return None
        exponent += int(written)
    whole, _, fraction = rest.partition(".")
    first, *thousands = whole.split(",")
    if thousands:
        # "1,500k" and "0,500" read as fractions wherever the comma is the decimal mark.
        is_grouped = 1 <= len(first) <= 3 and all(len(group) == 3 for group in thousands)
        if not is_grouped or first.startswith("0") or exponent:
            return None
    digits = "".join([first, *thousands, fraction])
    if not digits.isdecimal() or len(digits) > _MAX_LENGTH:
        return None
    size, remainder = divmod(int(digits) * 10**exponent, 10 ** len(fraction))
    return None if remainder else sign * int(size)
