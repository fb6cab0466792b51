"""The figures of a count, which all of its formats share."""

from __future__ import annotations

from tokcli.render.common.numbers import NO_VALUE, counted, decimal_places, dollars, percent
from tokcli.tools.count.rows import least_cost

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tokcli.tools.count.result import CountResult, CountRow

_USAGE_COLUMNS = {
    "Input": "input_tokens",
    "Cached": "cache_read_tokens",
    "Output": "output_tokens",
    "Reasoning": "reasoning_tokens",
}


def columns(result: CountResult, thousands: str = ",") -> dict[str, Callable[[CountRow], str]]:
    """The figures that this result has, by heading. `thousands` is their separator."""
    total, pricing, about = result.total_row, result.pricing, "~" if result.estimate else ""
    shown: dict[str, Callable[[CountRow], str]] = {}

    def recorded(key: str) -> Callable[[CountRow], str]:
        return lambda row: f"{(row.usage or {}).get(key, 0):{thousands}}"

    if total.usage is None:
        shown["Tokens"] = lambda row: f"{about}{row.tokens:{thousands}}"
    else:
        shown |= {heading: recorded(key) for heading, key in _USAGE_COLUMNS.items()}
    if total.low != total.high:
        shown["Low"] = lambda row: f"{row.low or 0:{thousands}}"
        shown["High"] = lambda row: f"{row.high or 0:{thousands}}"
    if total.baseline is not None and result.by != "model":
        shown["Change"] = lambda row: _change((row is total and result.whole_baseline) or row)
    has_sums = result.by != "document" and any(row.documents > 1 for row in result.rows)
    if has_sums:
        shown["Documents"] = lambda row: f"{row.documents:{thousands}}"
    if has_sums and total.usage is None:
        shown["Largest"] = lambda row: f"{about}{row.largest:{thousands}}"
    if (cost := least_cost(total)) is not None:
        first_digits = (-row.cost.adjusted() for row in result.rows if row.cost)
        places = max(decimal_places(cost), max(first_digits, default=0))
        shown["Cost"] = lambda row: _cost(row, about, places)
    # Requests of several models have several windows, which say little of a sum.
    if total.context_share is not None and (pricing or not has_sums):
        heading = "Context (largest)" if has_sums else "Context"
        shown[heading] = lambda row: _share(row, about)
    return shown


def _cost(row: CountRow, about: str, places: int) -> str:
    if row.cost is not None:
        return about + dollars(row.cost, places)
    return NO_VALUE if row.known_cost is None else f"≥{dollars(row.known_cost, places)}"


def _share(row: CountRow, about: str) -> str:
    return NO_VALUE if row.context_share is None else rough_percent(row.context_share, about)


def rough_percent(share: float, about: str) -> str:
    """`about` marks an estimate. "<0.1%" is rough already."""
    shown = percent(share)
    return shown if shown.startswith("<") else about + shown


def _change(row: CountRow) -> str:
    if row.baseline is None:
        return "new" if row.source is None else ""
    gained = row.tokens - row.baseline
    share = f" ({gained / row.baseline:+.1%})" if row.baseline else ""
    return f"{gained:+,}{share}" if gained else "0"


def total_label(result: CountResult) -> str:
    if result.omitted:
        return f"total, with {counted(result.omitted, result.by)} not shown"
    return "total"


def names_over_budget(result: CountResult) -> set[str]:
    """Those of the rows that exceed a limit, and of the files and models of such documents."""
    rows = [row for one in result.violations if one.unit != "total" for row in one.rows]
    return {name for row in rows for name in (row.name, row.source, row.model) if name}


def has_footnotes(result: CountResult) -> bool:
    """A plain count has none, and starts sooner for not importing them."""
    is_priced = result.pricing or result.pricings
    is_partial = result.skipped or result.total_row.uncounted or result.whole_baseline
    return bool(is_priced or is_partial or result.estimate)
