"""Parses the `part` option, and sizes such as `unit_size`."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tokcli.engine.distributed.units import Part
from tokcli.engine.errors import Option, OptionError
from tokcli.engine.sizes import parse_size

_MAX_AMOUNT = 2**62 - 1


def parse_part(value: str | Sequence[int] | None) -> Part | None:
    """The part that "3/64" or the pair (3, 64) names."""
    if value is None:
        return None
    text = "/".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
    if not (match := re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)):
        raise OptionError(
            "{} takes I/N, as in 0/8 for the first of eight; not {}.", Option("part"), value
        )
    return Part(int(match[1]), int(match[2]))


def parse_amount(option: str, value: int | str | None, default: int) -> int:
    """A positive whole number, given as an int or as a string such as "5000", "100M" or "1e8".

    K, M, G and T are powers of 1,000. `option` is the keyword that an error names.
    """
    if value is None:
        return default
    amount = value if type(value) is int else parse_size(str(value))
    if amount is None or not 1 <= amount <= _MAX_AMOUNT:
        raise OptionError(
            "{} takes a whole number such as 5000, 100M or 2G; not {}.", Option(option), value
        )
    return amount
