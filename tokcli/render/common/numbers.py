"""Numbers as people read them. Every report writes them through these."""

from __future__ import annotations

from tokcli.engine.errors import counted as counted  # the messages of the engine need it too

TYPE_CHECKING = False
if TYPE_CHECKING:
    from decimal import Decimal

NO_VALUE = "–"


def dollars(cost: Decimal, places: int | None = None) -> str:
    """Such as `$0.65` or `$0.000125`. `places` lines up a column."""
    return f"${cost:,.{decimal_places(cost) if places is None else places}f}"


def decimal_places(cost: Decimal) -> int:
    """Cents, or as many places as the first three digits of a small sum need."""
    places = max(2, 2 - cost.adjusted()) if cost else 2
    return max(2, len(f"{cost:.{places}f}".partition(".")[2].rstrip("0")))


def percent(share: float | None) -> str:
    """Never rounds something to nothing, nor a miss to a perfect fit."""
    if share is None:
        return NO_VALUE
    if share in (0, 1):
        return f"{share:.0%}"
    if 0 < share < 0.0005:
        return "<0.1%"
    if abs(share - 1) <= 0.0005:
        return ">100%" if share > 1 else ">99.9%"
    return f"{share:,.1%}"


def ratio(value: float | None) -> str:
    return NO_VALUE if value is None else f"{value:,.2f}"


def listing(first: list[str], total: int) -> str:
    """The first few of `total` items, as in `a; b; 3 more`."""
    rest = total - len(first)
    return "; ".join([*first, f"{rest:,} more"] if rest > 0 else first)


def size_text(size: float) -> str:
    """Bytes in powers of 1,000, such as `154.4 MB`."""
    for unit, scale in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale * 0.99995:  # or it would round to 1,000.0 of the next unit down
            return f"{size / scale:,.1f} {unit}"
    return f"{size:.0f} B"
