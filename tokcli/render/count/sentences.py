"""The footnotes and verdicts of a count, which all of its formats share."""

from __future__ import annotations

from tokcli.render.common.escapes import visible
from tokcli.render.common.flags import with_flags
from tokcli.render.common.numbers import counted, dollars, listing
from tokcli.render.count.figures import rough_percent
from tokcli.tools.count.rows import largest_first, least_cost

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tokcli.engine.pricing import Pricing
    from tokcli.tools.count.result import CountResult, CountRow, Violation

_MAX_LISTED_ROWS = 20


def footnotes(result: CountResult) -> list[str]:
    """What the figures rest on."""
    notes = [f"Every figure is an estimate: {result.estimate}."] if result.estimate else []
    total, pricing, about = result.total_row, result.pricing, "~" if result.estimate else ""
    if total.low != total.high:
        notes.append(f"Range: {total.low:,} to {total.high:,} tokens.")
    notes += omissions(result)
    if (whole := result.whole_baseline) and whole.baseline != total.baseline:
        notes.append(
            f"The total's change is against the whole baseline, {whole.baseline:,} tokens."
        )
    notes += _cost_notes(result, about)
    if pricing and pricing.context:
        notes.append(_context_note(pricing, total, about))
    if reserved := max(one.output_tokens if one else 0 for one in (pricing, *result.pricings)):
        notes.append(f"Each request includes {counted(reserved, 'output token')}.")
    return notes


def omissions(result: CountResult) -> list[str]:
    """What the figures leave out."""
    notes = []
    if result.skipped:
        what = "record or file" if result.skipped == 1 else "records or files"
        notes.append(f"Left out: {result.skipped:,} bad {what}.")
    if parts := result.total_row.uncounted:
        notes.append(f"Uncounted: {', '.join(f'{kind} ({n:,})' for kind, n in parts.items())}.")
    return notes


def _cost_notes(result: CountResult, about: str) -> list[str]:
    total = result.total_row
    cost = least_cost(total)
    if cost is None:
        return []
    note = f"Cost: {about}{dollars(cost)}"
    if total.cost_low is not None and total.cost_high not in (None, total.cost_low):
        note += f" ({dollars(total.cost_low)} to {dollars(total.cost_high or cost)})"
    if total.documents > 1:
        note += f" for {counted(total.documents - total.unpriced, 'request')}"
    if total.unpriced:
        note += f", and {total.unpriced:,} more with no price"
    sources = {one.source for one in (result.pricing, *result.pricings) if one and one.has_price}
    source = sources.pop()
    if sources:
        _, by, version = source.rpartition(", by ")
        source = f"those of each request's model{by}{version if by else ''}"
    return [f"{note}.", f"Prices: {source}."]


def _context_note(pricing: Pricing, total: CountRow, about: str) -> str:
    largest, whole = (
        rough_percent(pricing.context_share(tokens) or 0, about)
        for tokens in (total.largest, total.tokens)
    )
    window = f"{pricing.window:,} tokens"
    if pricing.window != pricing.context:
        window = f"the input limit of {window}"
    parts = f" for the largest, {whole} for all in one" if total.documents > 1 else ""
    return f"Context: {largest} of {window}{parts}."


def violating_figure(row: CountRow, violation: Violation, estimated: bool) -> str:
    """The figure by which `row` exceeds a limit."""
    about = "an estimated " if estimated else ""
    cost = least_cost(row)
    if violation.check == "max_cost" and cost is not None:
        figure = f"{'at least ' if row.cost is None else about}${cost.normalize():,f}"
        if violation.is_in_range and row.cost_high is not None:
            figure += f", and up to ${row.cost_high.normalize():,f}"
        return figure
    figure = f"{about}{counted(row.tokens, 'token')}"
    if violation.check == "max_growth":
        return f"{figure}, up from {row.baseline:,}"
    return figure if row.low == row.high else f"{figure}, from {row.low:,} to {row.high:,}"


def is_over(violation: Violation, several: bool = False) -> str:
    """Such as `is over --max 5`, or `may be over`."""
    verb = "are" if several else "is"
    return f"{'may be' if violation.is_in_range else verb} over {with_flags(violation.limit)}"


def verdict(violation: Violation, estimated: bool, shown: Callable[[str], str] = visible) -> str:
    """One sentence that names what is over a limit, the largest first. `shown` quotes a name."""
    if violation.unit == "total":
        figure = violating_figure(violation.rows[0], violation, estimated)
        return f"The total {is_over(violation)}: {figure}."
    names = [
        f"{shown(row.name)} ({violating_figure(row, violation, estimated)})"
        for row in largest_first(violation.rows)[:_MAX_LISTED_ROWS]
    ]
    over = is_over(violation, violation.count > 1)
    return f"{counted(violation.count, violation.unit)} {over}: {listing(names, violation.count)}."
