"""The figures and sentences of a count, which all of its formats share."""

from __future__ import annotations

from tokcli.render.common.escapes import visible
from tokcli.render.common.flags import with_flags
from tokcli.render.common.numbers import counted, decimal_places, dollars, percent
from tokcli.tools.count.rows import largest_first

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tokcli.tools.count.result import CountResult, CountRow, Violation

_MAX_LISTED_ROWS = 20


def columns(result: CountResult, thousands: str = ",") -> dict[str, Callable[[CountRow], str]]:
    """The figures that this result has, by heading. `thousands` is their separator."""
    total, pricing, about = result.total_row, result.pricing, "~" if result.estimate else ""
    shown: dict[str, Callable[[CountRow], str]] = {}
    shown["Tokens"] = lambda row: f"{about}{row.tokens:{thousands}}"
    if total.baseline is not None:
        shown["Change"] = _change
    if result.by != "document" and any(row.documents > 1 for row in result.rows):
        shown["Documents"] = lambda row: f"{row.documents:{thousands}}"
        shown["Largest"] = lambda row: f"{about}{row.largest:{thousands}}"
    if total.cost is not None:
        first_digits = (-row.cost.adjusted() for row in result.rows if row.cost)
        places = max(decimal_places(total.cost), max(first_digits, default=0))
        shown["Cost"] = lambda row: "" if row.cost is None else about + dollars(row.cost, places)
    if pricing and pricing.context:
        shown["Context"] = lambda row: about + percent(pricing.context_share(row.largest) or 0)
    return shown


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
    """Those of the rows that exceed a limit, and of the files that hold such documents."""
    rows = [row for one in result.violations if one.unit != "total" for row in one.rows]
    return {row.name for row in rows} | {row.source for row in rows if row.source}


def footnotes(result: CountResult) -> list[str]:
    """What the figures rest on."""
    notes = [f"Every figure is an estimate: {result.estimate}."] if result.estimate else []
    pricing, total, about = result.pricing, result.total_row, "~" if result.estimate else ""
    if pricing is None:
        return notes
    several = total.documents > 1
    if total.cost is not None:
        requests = f" for {counted(total.documents, 'request')}" if several else ""
        notes += [f"Cost: {about}{dollars(total.cost)}{requests}.", f"Prices: {pricing.source}."]
    if pricing.context:
        largest, whole = (
            about + percent(pricing.context_share(tokens) or 0)
            for tokens in (total.largest, total.tokens)
        )
        parts = f" for the largest, {whole} for all in one" if several else ""
        notes.append(f"Context: {largest} of {pricing.context:,} tokens{parts}.")
    if pricing.output_tokens:
        notes.append(f"Each request includes {counted(pricing.output_tokens, 'output token')}.")
    return notes


def violating_figure(row: CountRow, violation: Violation, estimated: bool) -> str:
    """The figure by which `row` exceeds a limit."""
    about = "an estimated " if estimated else ""
    if violation.check == "max_cost" and row.cost is not None:
        return f"{about}${row.cost.normalize():,f}"
    earlier = f", up from {row.baseline:,}" if violation.check == "max_growth" else ""
    return f"{about}{counted(row.tokens, 'token')}{earlier}"


def verdict(violation: Violation, estimated: bool, shown: Callable[[str], str] = visible) -> str:
    """One sentence that names what is over a limit, the largest first. `shown` quotes a name."""
    limit = with_flags(violation.limit)
    if violation.unit == "total":
        figure = violating_figure(violation.rows[0], violation, estimated)
        return f"The total is over {limit}: {figure}."
    names = [
        f"{shown(row.name)} ({violating_figure(row, violation, estimated)})"
        for row in largest_first(violation.rows)[:_MAX_LISTED_ROWS]
    ]
    if violation.count > len(names):
        names.append(f"{violation.count - len(names):,} more")
    verb = "is" if violation.count == 1 else "are"
    return f"{counted(violation.count, violation.unit)} {verb} over {limit}: {'; '.join(names)}."
