"""Makes the priced rows of a result, and sums, groups and orders them."""

from __future__ import annotations

import os

from tokcli.engine.util.frozen import FrozenDict
from tokcli.tools.count.result import CountRow

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from decimal import Decimal
    from typing import Any

    from tokcli.engine.documents.blocks import Location
    from tokcli.engine.observer import Observer
    from tokcli.engine.pricing import Pricing
    from tokcli.tools.chat.input.log_records import Tier

_MAX_REMEMBERED_COSTS = 20_000
_SUMMED = ("baseline", "low", "high", "cost_low", "cost_high")


class RequestPricer:
    """Prices each document as a request of its own, since a long one may fall in a dearer tier."""

    def __init__(self, pricing: Pricing | None) -> None:
        self.pricing = pricing
        self._priced = pricing if pricing and pricing.has_price else None
        self._costs: dict[int, Decimal] = {}  # by tokens; genai-prices is slow to ask
        self._tiers: dict[Tier, RequestPricer] = {}

    def at(self, tier: Tier, observer: Observer) -> RequestPricer:
        """The pricer of the requests that name this service tier. Its first use is announced."""
        pricing = self._priced
        if not (tier and pricing and pricing.model and pricing.price_in is None):
            return self
        if tier not in self._tiers:
            from tokcli.engine.pricing import find_listing

            listing = find_listing(pricing.model, dict(tier))
            name = f"the {' and '.join(value for _, value in tier)} tier of {pricing.model}"
            if listing == pricing.listing:
                observer.warning(f"genai-prices does not list {name}, so standard prices are used.")
            else:
                observer.notice(f"Records that name {name} are priced at its rates.")
            self._tiers[tier] = RequestPricer(pricing.replace(listing=listing))
        return self._tiers[tier]

    def cost(self, tokens: int) -> Decimal | None:
        if self._priced is None:
            return None
        if tokens not in self._costs:
            if len(self._costs) == _MAX_REMEMBERED_COSTS:
                self._costs.clear()
            self._costs[tokens] = self._priced.cost(tokens)
        return self._costs[tokens]

    def total_cost(self, histogram: Mapping[int, int]) -> Decimal | None:
        """`histogram` says how many documents have each number of tokens."""
        if self._priced is None:
            return None
        from decimal import Decimal

        zero = Decimal(0)
        return sum(((self.cost(size) or zero) * n for size, n in histogram.items()), zero)

    def share(self, tokens: int) -> float | None:
        return self.pricing.context_share(tokens) if self.pricing else None

    def row(self, tokens: int, ends: tuple[int, int] | None, **fields: Any) -> CountRow:
        """The row of one document. `ends` are the low and high of an estimate."""
        if ends:
            low, high = ends
            fields.update(low=low, high=high, cost_low=self.cost(low), cost_high=self.cost(high))
        return CountRow(
            tokens=tokens,
            documents=1,
            largest=tokens,
            cost=self.cost(tokens),
            context_share=self.share(tokens),
            **fields,
        )


def place(location: Location) -> dict[str, Any]:
    """The fields of a document's row that say where it is."""
    record = (location.unit, location.record) if location.unit else None
    return {"name": str(location), "source": location.source.name, "record": record}


def least_cost(row: CountRow) -> Decimal | None:
    """Its cost, or if some requests have no price, that of the others."""
    return row.known_cost if row.cost is None else row.cost


def summed(name: str, rows: Sequence[CountRow]) -> CountRow:
    """A figure that no row has stays None. So does the cost, if a document lacks a price."""
    shares = [row.context_share for row in rows if row.context_share is not None]
    unpriced = sum(row.unpriced for row in rows)
    cost = _sum(map(least_cost, rows))
    return CountRow(
        name=name,
        tokens=sum(row.tokens for row in rows),
        documents=sum(row.documents for row in rows),
        largest=max((row.largest for row in rows), default=0),
        context_share=max(shares, default=None),
        cost=None if unpriced else cost,
        known_cost=cost if unpriced else None,
        unpriced=unpriced,
        uncounted=_sum_by_key(row.uncounted for row in rows),
        usage=_sum_by_key(row.usage for row in rows),
        **{field: _sum(getattr(row, field) for row in rows) for field in _SUMMED},
    )


def grouped(files: Iterable[CountRow], by: str, depth: int | None) -> list[CountRow]:
    """Sums files by "extension", or by "folder", of which `depth` keeps the first levels."""
    members: dict[str, list[CountRow]] = {}
    for file in files:
        name = _extension(file.name) if by == "extension" else _folder(file.name, depth)
        members.setdefault(name, []).append(file)
    return [summed(name, members[name]) for name in sorted(members)]


def largest_first(rows: Iterable[CountRow]) -> list[CountRow]:
    return sorted(rows, key=lambda row: -row.tokens)


def _sum(values: Iterable[Any]) -> Any:
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def _sum_by_key(counts: Iterable[Mapping[str, int] | None]) -> FrozenDict[int] | None:
    known = [one for one in counts if one is not None]
    total: dict[str, int] = {}
    for one in known:
        for key, number in one.items():
            total[key] = total.get(key, 0) + number
    return FrozenDict(total) if known else None


def _extension(name: str) -> str:
    return os.path.splitext(name)[1].lower() or "(none)"


def _folder(name: str, depth: int | None) -> str:
    levels = (os.path.dirname(os.path.normpath(name)) or os.curdir).split(os.sep)
    if depth is not None:
        # An absolute path starts with an empty name, which is no level.
        levels = levels[: depth if levels[0] else depth + 1]
    return os.sep.join(levels).rstrip(os.sep) + os.sep
