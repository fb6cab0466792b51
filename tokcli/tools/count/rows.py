"""Turns running counts into the priced rows of a result, and groups and orders them."""

from __future__ import annotations

import os

from tokcli.tools.count.result import CountRow

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from decimal import Decimal

    from tokcli.engine.pricing import Pricing
    from tokcli.tools.count.counter import Document, FileCount


class RowBuilder:
    """If `pricing` has a price, each document is priced as a request of its own."""

    def __init__(self, pricing: Pricing | None) -> None:
        self._pricing = pricing if pricing and pricing.has_price else None
        self._request_costs: dict[int, Decimal] = {}  # by tokens; genai-prices is slow to ask

    def document(self, document: Document) -> CountRow:
        tokens, location = document
        return CountRow(
            name=str(location),
            tokens=tokens,
            documents=1,
            largest=tokens,
            cost=self._cost({tokens: 1}),
            source=location.source.name,
            record=(location.unit, location.record) if location.unit else None,
        )

    def file(self, file: FileCount) -> CountRow:
        return CountRow(
            name=file.source.name,
            tokens=file.tokens,
            documents=file.documents,
            largest=file.largest,
            cost=self._cost(file.histogram),
            path=file.source.path,
        )

    def group(self, name: str, rows: Sequence[CountRow]) -> CountRow:
        baselines = [row.baseline for row in rows if row.baseline is not None]
        return CountRow(
            name=name,
            tokens=sum(row.tokens for row in rows),
            documents=sum(row.documents for row in rows),
            largest=max((row.largest for row in rows), default=0),
            cost=_sum(row.cost for row in rows if row.cost is not None) if self._pricing else None,
            baseline=sum(baselines) if baselines else None,
        )

    def groups(self, files: Iterable[CountRow], by: str, depth: int | None) -> list[CountRow]:
        """Sums files by "extension", or by "folder", of which `depth` keeps the first levels."""
        members: dict[str, list[CountRow]] = {}
        for file in files:
            name = _extension(file.name) if by == "extension" else _folder(file.name, depth)
            members.setdefault(name, []).append(file)
        return [self.group(name, members[name]) for name in sorted(members)]

    def _cost(self, histogram: dict[int, int]) -> Decimal | None:
        if self._pricing is None:
            return None
        costs = self._request_costs
        for tokens in histogram:
            if tokens not in costs:
                costs[tokens] = self._pricing.cost(tokens)
        return _sum(costs[tokens] * documents for tokens, documents in histogram.items())


def largest_first(rows: Iterable[CountRow]) -> list[CountRow]:
    return sorted(rows, key=lambda row: -row.tokens)


def _sum(costs: Iterable[Decimal]) -> Decimal:
    from decimal import Decimal

    return sum(costs, Decimal(0))


def _extension(name: str) -> str:
    return os.path.splitext(name)[1].lower() or "(none)"


def _folder(name: str, depth: int | None) -> str:
    levels = (os.path.dirname(os.path.normpath(name)) or os.curdir).split(os.sep)
    if depth is not None:
        # An absolute path starts with an empty name, which is no level.
        levels = levels[: depth if levels[0] else depth + 1]
    return os.sep.join(levels).rstrip(os.sep) + os.sep
