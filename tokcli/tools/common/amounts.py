"""Reads the values of --part, and of sizes such as --unit-size."""

import re

from tokcli.engine.distributed.units import Part
from tokcli.engine.errors import TokcliError


def parse_part(text: str | None) -> Part | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)):
        raise TokcliError(f"--part takes I/N, as in 0/8 for the first of eight; not {text}.")
    return Part(int(match[1]), int(match[2]))


def parse_amount(flag: str, text: str | None, default: int) -> int:
    """A whole number such as 5000, 100M or 1e8, in powers of ten."""
    if text is None:
        return default
    from decimal import Decimal

    plain = text.strip().upper().replace("_", "")
    match = re.fullmatch(r"(\d{1,15}(?:\.\d{1,9})?(?:E\d\d?)?)(?:([KMGT])B?)?", plain)
    amount = Decimal(match[1]) * 1000 ** " KMGT".index(match[2] or " ") if match else Decimal(0)
    if not 1 <= amount < 2**62 or amount % 1:
        raise TokcliError(f"{flag} takes a whole number such as 5000, 100M or 2G; not {text}.")
    return int(amount)
