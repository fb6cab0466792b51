"""A count as a table."""

from __future__ import annotations

from tokcli.render.common.escapes import visible
from tokcli.render.common.numbers import counted, decimal_places, dollars, percent
from tokcli.render.common.table import GAP, bar_text, join_rows, pad_columns, paint
from tokcli.tools.count.counter import largest_first

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tokcli.tools.count.budget import Violation
    from tokcli.tools.count.counter import CountResult, Row

_GAP = " " * GAP
_BAR_WIDTH = 12
_MAX_LISTED_ROWS = 20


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
    figures = columns(report, "," if terminal else "")
    cells = [[figure(row) for figure in figures.values()] for row in (*report.rows, report.total)]
    padded = pad_columns([list(figures), *cells], ">" * len(figures))
    rule = ["─" * len(cell) for cell in padded[0]]
    # The figures of a row share one style, so they are joined first and then painted as one cell.
    head, *body, foot, rule_line = join_rows([*padded, rule], [""] * len(figures), colored)
    largest = max((row.tokens for row in report.rows), default=0)
    has_bars = terminal and len(report.rows) > 1 and largest and len(figures) < 5

    def line(numbers: str, name: str, style: str, tokens: int = 0) -> str:
        parts = [paint(numbers, style, colored), paint(visible(name), style, colored)]
        if has_bars:
            bar = bar_text(tokens / largest, _BAR_WIDTH).ljust(_BAR_WIDTH)
            parts.insert(1, paint(bar, "bad" if style == "bad" else "accent", colored))
        return _GAP.join(parts)

    over = names_over_budget(report)
    lines = [line(head, report.unit.capitalize(), "muted")]
    for row, numbers in zip(report.rows, body, strict=True):
        lines.append(line(numbers, row.name, "bad" if row.name in over else "", row.tokens))
    if terminal:
        lines.append(paint(rule_line, "muted", colored))
    total_is_over = any(not breach.count for breach in report.breaches)
    lines.append(line(foot, total_label(report), "bad" if total_is_over else "title"))
    if notes := footnotes(report):
        lines += ["", *(paint(visible(note), "muted", colored) for note in notes)]
    return "\n".join(lines) + "\n"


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
