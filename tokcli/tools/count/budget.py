"""Limits on a count, and how it violates them."""

from __future__ import annotations

from tokcli.engine.errors import Message, Option
from tokcli.engine.util.frozen import Frozen
from tokcli.tools.count.result import Violation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from decimal import Decimal

    from tokcli.engine.pricing import Pricing
    from tokcli.tools.count.baseline import Growth
    from tokcli.tools.count.counter import FileCount
    from tokcli.tools.count.result import Check, CountRow


class Budget(Frozen):
    """The limits of `count`, by their keywords. `pricing` brings that of the context window."""

    max: int | None = None
    max_total: int | None = None
    max_cost: Decimal | None = None
    max_growth: Growth | None = None
    pricing: Pricing | None = None

    @property
    def has_limit(self) -> bool:
        limits = self.max_document_tokens, self.max_total, self.max_cost, self.max_growth
        return any(limit is not None for limit in limits)

    @property
    def max_document_tokens(self) -> int | None:
        """The strictest limit on a single document."""
        return min((max_tokens for _, max_tokens, _ in self._document_limits()), default=None)

    def document_violations(
        self, files: Sequence[FileCount], oversized: Sequence[CountRow]
    ) -> Iterator[Violation]:
        """The histograms of `files` say how many documents are over, and `oversized` names some."""
        for check, max_tokens, limit in self._document_limits():
            bins = (pair for file in files for pair in file.histogram.items())
            if count := sum(documents for tokens, documents in bins if tokens > max_tokens):
                rows = tuple(row for row in oversized if row.tokens > max_tokens)
                yield Violation(check=check, limit=limit, unit="document", count=count, rows=rows)

    def total_violations(self, files: Sequence[CountRow], total: CountRow) -> Iterator[Violation]:
        """Those of whole files, and of the total."""
        if self.max_total is not None and total.tokens > self.max_total:
            yield _violation("max_total", Option("max_total", self.max_total), total)
        if self.max_cost is not None and total.cost is not None and total.cost > self.max_cost:
            yield _violation("max_cost", Option("max_cost", metavar=f"{self.max_cost:f}"), total)
        if growth := self.max_growth:
            option = Option("max_growth", growth.given)
            if grown := tuple(filter(growth.is_exceeded_by, files)):
                by_total = _violation("max_growth", option, total)
                yield by_total.replace(unit="file", count=len(grown), rows=grown)
            # If the only file has grown, the total would say the same again.
            if growth.is_exceeded_by(total) and not (grown and len(files) == 1):
                yield _violation("max_growth", option, total)

    def _document_limits(self) -> Iterator[tuple[Check, int, str]]:
        """Each check of single documents, the most tokens that pass it, and the limit in words."""
        if self.max is not None:
            yield "max", self.max, Message.of(Option("max", self.max))
        if self.pricing and self.pricing.context:
            reserved = self.pricing.output_tokens
            limit = f"the context window of {self.pricing.context:,} tokens"
            if reserved:
                limit += f", with {reserved:,} reserved for output"
            yield "context", self.pricing.context - reserved, limit


def _violation(check: Check, limit: Option, total: CountRow) -> Violation:
    return Violation(check=check, limit=Message.of(limit), unit="total", count=1, rows=(total,))
