"""Sums of money and shares, as people read them."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from decimal import Decimal


def dollars(cost: Decimal, places: int | None = None) -> str:
    """Such as `$0.65` or `$0.000125`. `places` lines up a column."""
    return f"${cost:,.{decimal_places(cost) if places is None else places}f}"


def decimal_places(cost: Decimal) -> int:
    """Cents, or as many places as the first three digits of a small sum need."""
    places = max(2, 2 - cost.adjusted()) if cost else 2
    return max(2, len(f"{cost:.{places}f}".partition(".")[2].rstrip("0")))


def percent(share: float) -> str:
    """Never rounds something to nothing, nor a miss to a perfect fit."""
    if 0 < share < 0.0005:
        return "<0.1%"
    if share != 1 and abs(share - 1) < 0.0005:
        return ">100%" if share > 1 else "99.9%"
    return f"{share:,.1%}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
