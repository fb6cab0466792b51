"""A count as a table. It is laid out by hand: rich takes most of a minute over 50,000 rows."""

from __future__ import annotations

from tokcli.render.common.escapes import visible
from tokcli.render.common.numbers import counted, decimal_places, dollars, percent
from tokcli.tools.count.counter import largest_first

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tokcli.tools.count.budget import Violation
    from tokcli.tools.count.counter import CountResult, Row

_BAR_WIDTH = 12
_MAX_LISTED_ROWS = 20
_BOLD, _MUTED, _ACCENT, _BAD = "1", "2", "36", "1;31"


def columns(report: CountResult, grouping: str = ",") -> dict[str, Callable[[Row], str]]:
    """The figures that this report has, by heading. `grouping` parts the thousands."""
    total, pricing, about = report.total, report.pricing, "~" if report.estimate else ""
    shown: dict[str, Callable[[Row], str]] = {"Tokens": lambda r: f"{about}{r.tokens:{grouping}}"}
    if total.before is not None:
        shown["Change"] = _change
    if report.unit != "document" and any(row.documents > 1 for row in report.rows):
        shown["Documents"] = lambda row: f"{row.documents:{grouping}}"
        shown["Largest"] = lambda row: f"{about}{row.largest:{grouping}}"
    if total.cost is not None:
        leading = (-row.cost.adjusted() for row in report.rows if row.cost)
        places = max(decimal_places(total.cost), max(leading, default=0))
        shown["Cost"] = lambda row: "" if row.cost is None else about + dollars(row.cost, places)
    if pricing and pricing.context:
        shown["Context"] = lambda row: about + percent(pricing.context_share(row.largest) or 0)
    return shown


def _change(row: Row) -> str:
    if row.before is None:
        return "" if row.place else "new"
    gained = row.tokens - row.before
    share = f" ({gained / row.before:+.1%})" if row.before else ""
    return f"{gained:+,}{share}" if gained else "0"


def total_label(report: CountResult) -> str:
    hidden = f", with {counted(report.left_out, report.unit)} not shown" if report.left_out else ""
    return f"total{hidden}"


def names_over_budget(report: CountResult) -> set[str]:
    rows = [row for breach in report.breaches if breach.count for row in breach.rows]
    return {row.name for row in rows} | {row.place.source.name for row in rows if row.place}


def table(report: CountResult, *, terminal: bool, colored: bool) -> str:
    """Away from a terminal there are no bars, and numbers have no commas, as scripts want."""

    def paint(text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if colored and style else text

    figures = columns(report, "," if terminal else "")
    cells = [[figure(row) for figure in figures.values()] for row in (*report.rows, report.total)]
    widths = [max(map(len, column)) for column in zip(figures, *cells, strict=True)]
    largest = max((row.tokens for row in report.rows), default=0)
    has_bars = terminal and len(report.rows) > 1 and largest and len(figures) < 5

    def line(values: list[str], name: str, style: str, share: float = 0) -> str:
        numbers = "  ".join(map(str.rjust, values, widths))
        bar = paint(_bar(share), _BAD if style == _BAD else _ACCENT) + "  " if has_bars else ""
        return f"{paint(numbers, style)}  {bar}{paint(visible(name), style)}"

    over = names_over_budget(report)
    lines = [line(list(figures), report.unit.capitalize(), _MUTED)]
    for row, values in zip(report.rows, cells, strict=False):
        style = _BAD if row.name in over else ""
        lines.append(line(values, row.name, style, row.tokens / (largest or 1)))
    if terminal:
        lines.append(paint("  ".join("─" * width for width in widths), _MUTED))
    total_is_over = any(not breach.count for breach in report.breaches)
    lines.append(line(cells[-1], total_label(report), _BAD if total_is_over else _BOLD))
    if notes := footnotes(report):
        lines += ["", *(paint(visible(note), _MUTED) for note in notes)]
    return "\n".join(lines) + "\n"


def _bar(share: float) -> str:
    halves = max(round(share * _BAR_WIDTH * 2), share > 0)
    return ("━" * (halves // 2) + "╸" * (halves % 2)).ljust(_BAR_WIDTH)


def footnotes(report: CountResult) -> list[str]:
    """What the figures rest on."""
    notes = [f"Every figure is an estimate: {report.estimate}."] if report.estimate else []
    pricing, total, about = report.pricing, report.total, "~" if report.estimate else ""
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


def measure(row: Row, breach: Violation, estimated: bool) -> str:
    """The figure by which `row` breaks a limit."""
    about = "an estimated " if estimated else ""
    if breach.check == "max_cost" and row.cost is not None:
        return f"{about}${row.cost.normalize():,f}"
    earlier = f", up from {row.before:,}" if breach.check == "max_growth" else ""
    return f"{about}{counted(row.tokens, 'token')}{earlier}"


def verdict(breach: Violation, estimated: bool, shown: Callable[[str], str] = visible) -> str:
    """One sentence that names what is over a limit, the largest first."""
    if not breach.count:
        return f"The total is over {breach.limit}: {measure(breach.rows[0], breach, estimated)}."
    listed = largest_first(breach.rows)[:_MAX_LISTED_ROWS]
    names = [f"{shown(row.name)} ({measure(row, breach, estimated)})" for row in listed]
    if breach.count > len(names):
        names.append(f"{breach.count - len(names):,} more")
    subject = f"{counted(breach.count, breach.unit)} {'is' if breach.count == 1 else 'are'}"
    return f"{subject} over {breach.limit}: {'; '.join(names)}."
