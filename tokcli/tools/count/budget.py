"""Limits on a count, and how it breaks them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache

from tokcli.engine.errors import TokcliError
from tokcli.engine.pricing import Pricing
from tokcli.tools.count.counter import CountResult, Row


@dataclass(frozen=True)
class Growth:
    """How far a count may rise above its baseline: `5%`, or a number of tokens."""

    text: str

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[0-9]{1,15}((\.[0-9]{1,9})? ?%)?", self.text):
            raise TokcliError(
                f"--max-growth is a share such as 5%, or a number of tokens, not {self.text!r}."
            )

    def ceiling(self, before: int) -> int:
        if self.text.endswith("%"):
            return before + int(before * Decimal(self.text[:-1]) / 100)
        return before + int(self.text)


@dataclass(frozen=True)
class Violation:
    """A limit that was passed: by `count` documents or files, or else by the total."""

    check: str  # "max", "context", "max_total", "max_cost" or "max_growth"
    limit: str  # as in "over …"
    rows: Sequence[Row]  # those that are known by name
    count: int = 0
    unit: str = "total"


@dataclass(frozen=True)
class Budget:
    most: int | None = None  # tokens in a document
    most_total: int | None = None
    most_cost: Decimal | None = None
    growth: Growth | None = None

    def document_limits(self, pricing: Pricing | None) -> dict[str, tuple[int, str]]:
        """For each check of single documents, the most tokens that pass, and its description."""
        limits = {} if self.most is None else {"max": (self.most, f"--max {self.most}")}
        if pricing and pricing.context:
            reply = pricing.output_tokens
            window = f"the context window of {pricing.context:,} tokens"
            reserved = f", with {reply:,} reserved for output" if reply else ""
            limits["context"] = pricing.context - reply, window + reserved
        return limits

    def breaches(self, report: CountResult, named: Sequence[Row]) -> Iterator[Violation]:
        total = report.total
        for check, (most, limit) in self.document_limits(report.pricing).items():
            sizes = (pair for file in report.files for pair in file.sizes.items())
            if count := sum(number for size, number in sizes if size > most):
                rows = [row for row in named if row.tokens > most]
                yield Violation(check, limit, rows, count, "document")
        if self.most_total is not None and total.tokens > self.most_total:
            yield Violation("max_total", f"--max-total {self.most_total}", [total])
        if self.most_cost is not None and total.cost is not None and total.cost > self.most_cost:
            yield Violation("max_cost", f"--max-cost {self.most_cost:f}", [total])
        if growth := self.growth:
            limit = f"--max-growth {growth.text}"
            if grown := [row for row in report.files if _has_outgrown(row, growth)]:
                yield Violation("max_growth", limit, grown, len(grown), "file")
            if _has_outgrown(total, growth) and not (grown and len(report.files) == 1):
                yield Violation("max_growth", limit, [total])


def _has_outgrown(row: Row, growth: Growth) -> bool:
    return row.before is not None and row.tokens > growth.ceiling(row.before)


def set_costs(rows: Sequence[Row], pricing: Pricing) -> None:
    """Prices each document as a request of its own."""
    cost = cache(pricing.cost)
    for row in rows:
        row.cost = sum((cost(size) * number for size, number in row.sizes.items()), Decimal(0))
