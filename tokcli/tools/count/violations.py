"""How a count violates its budget. A count with no limit never imports this."""

from __future__ import annotations

from tokcli.engine.errors import Message, Option
from tokcli.tools.count.result import Violation
from tokcli.tools.count.rows import least_cost

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping, Sequence

    from tokcli.engine.pricing import Pricing
    from tokcli.tools.count.options import Budget
    from tokcli.tools.count.result import Check, CountRow

    # A document's check, its limit in words, and whether only the high end of a range exceeds it.
    Excess = tuple[Check, str, bool]


def excesses(budget: Budget, document: CountRow, pricing: Pricing | None) -> Iterator[Excess]:
    """The limits that one document exceeds, or may exceed."""
    tokens, high = document.tokens, document.high or document.tokens
    if budget.max is not None and high > budget.max:
        yield "max", Message.of(Option("max", budget.max)), tokens <= budget.max
    if pricing and (limit := pricing.max_input) is not None and high > limit:
        yield "context", _window_in_words(pricing), tokens <= limit


def total_violations(budget: Budget, total: CountRow) -> Iterator[Violation]:
    if budget.max_total is not None and (total.high or total.tokens) > budget.max_total:
        option = Option("max_total", budget.max_total)
        yield _violation("max_total", option, total, total.tokens <= budget.max_total)
    cost, limit = least_cost(total), budget.max_cost
    if limit is not None and cost is not None and (total.cost_high or cost) > limit:
        option = Option("max_cost", metavar=f"{limit:f}")
        yield _violation("max_cost", option, total, cost <= limit)


def growth_violations(
    budget: Budget, files: Sequence[CountRow], whole: CountRow
) -> Iterator[Violation]:
    """`whole` stands for all of the baseline's files, with those not counted as unchanged."""
    if not (growth := budget.max_growth):
        return
    by_total = _violation("max_growth", Option("max_growth", growth.given), whole, False)
    if grown := tuple(filter(growth.is_exceeded_by, files)):
        yield by_total.replace(unit="file", count=len(grown), rows=grown)
    # If the only file has grown, the total would say the same again.
    if growth.is_exceeded_by(whole) and not (grown and len(files) == 1):
        yield by_total


def document_violations(
    counts: Mapping[Excess, int], named: Iterable[tuple[Excess, CountRow]]
) -> list[Violation]:
    """`counts` says how many documents exceed each limit, and `named` gives some of them."""
    rows: dict[Excess, list[CountRow]] = {excess: [] for excess in sorted(counts, key=_order)}
    for excess, row in named:
        rows[excess].append(row)
    return [
        Violation(
            check=check,
            limit=limit,
            unit="document",
            count=counts[check, limit, is_in_range],
            rows=tuple(own),
            is_in_range=is_in_range,
        )
        for (check, limit, is_in_range), own in rows.items()
    ]


def _order(excess: Excess) -> tuple[bool, str, bool]:
    return excess[0] != "max", excess[1], excess[2]


def _window_in_words(pricing: Pricing) -> str:
    if pricing.window != pricing.context:
        return f"the input limit of {pricing.window:,} tokens"
    window = f"the context window of {pricing.context:,} tokens"
    reserved = pricing.output_tokens
    return f"{window}, with {reserved:,} reserved for output" if reserved else window


def _violation(check: Check, limit: Option, total: CountRow, is_in_range: bool) -> Violation:
    return Violation(
        check=check,
        limit=Message.of(limit),
        unit="total",
        count=1,
        rows=(total,),
        is_in_range=is_in_range,
    )
