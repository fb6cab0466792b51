"""Sums requests, each of which may have a model, a price and a window of its own."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tokcli.engine.documents.blocks import Location
from tokcli.engine.documents.sources import BadInput, Source
from tokcli.engine.errors import Message, Option, list_first
from tokcli.engine.pricing import Pricing, find_listing, find_pricing
from tokcli.tools.count.counter import MAX_OVERSIZED_DOCUMENTS
from tokcli.tools.count.options import Task
from tokcli.tools.count.result import CountResult, CountRow
from tokcli.tools.count.rows import largest_first, summed
from tokcli.tools.count.violations import document_violations, excesses

if TYPE_CHECKING:
    from tokcli.tools.count.violations import Excess

NO_MODEL = "(none)"

_MAX_UNSUMMED_ROWS = 256
_MAX_NAMED = 5


@dataclass
class _File:
    """What is kept of one file's requests. It is dropped whole if the file proves bad."""

    source: Source
    by_model: dict[str, list[CountRow]] = field(default_factory=dict)
    excesses: Counter[Excess] = field(default_factory=Counter)
    oversized: list[tuple[Excess, CountRow]] = field(default_factory=list)
    listed: list[CountRow] = field(default_factory=list)
    is_removed: bool = False

    def fold(self) -> None:
        for model, rows in self.by_model.items():
            rows[:] = [summed(model, rows)]


class RequestSums:
    """The running sums by file and by model, in memory that does not grow with the requests."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._files: dict[Source | None, _File] = {}
        self._current: _File | None = None
        self._errors: list[BadInput] = []
        self._oversized = 0
        self._first_uncounted: str | None = None
        self.named: Counter[str] = Counter()  # the models that the requests themselves name

    def add(
        self, location: Location, row: CountRow, pricing: Pricing | None, named: str | None
    ) -> None:
        """`pricing` has the window that the request must fit."""
        task, file = self._task, self._of(location.source)
        if file is not self._current:
            if self._current:
                self._current.fold()
            self._current = file
        rows = file.by_model.setdefault(row.model or NO_MODEL, [])
        rows.append(row)
        if len(rows) == _MAX_UNSUMMED_ROWS:
            rows[:] = [summed("", rows)]
        for excess in excesses(task.budget, row, pricing):
            file.excesses[excess] += 1
            if self._oversized < MAX_OVERSIZED_DOCUMENTS or file.excesses[excess] == 1:
                file.oversized.append((excess, row))
                self._oversized += 1
        if keep := task.options.max_listed:
            file.listed.append(row)
            if len(file.listed) > 2 * keep:
                file.listed = largest_first(file.listed)[:keep]
        if row.uncounted and not self._first_uncounted:
            self._first_uncounted = row.name
        if named:
            self.named[named] += 1
        if task.on_document:
            task.on_document(row)

    def remove(self, source: Source, error: BadInput) -> None:
        """Leaves out a file that could not be read, with whatever was counted of it."""
        self._errors.append(error)
        self._of(source).is_removed = True

    def result(self, sources: list[Source], skipped: int) -> CountResult:
        """Its `rows` are those of the models or the documents, if those were asked for."""
        unique = {id(file): file for file in map(self._of, sources)}.values()
        kept = [
            file
            for file in unique
            if not (file.is_removed or self._task.is_baseline(file.source))
            if file.by_model or not skipped
        ]
        models: dict[str, list[CountRow]] = {}
        for file in kept:
            file.fold()
            for model, rows in file.by_model.items():
                models.setdefault(model, []).extend(rows)
        files = tuple(map(_file_row, kept))
        rows = [row for file in kept for row in file.listed]
        if self._task.options.by == "model":
            rows = [summed(model, models[model]) for model in sorted(models)]
        numbers: Counter[Excess] = sum((file.excesses for file in kept), Counter())
        oversized = [pair for file in kept for pair in file.oversized]
        total = summed("total", files)
        self._warn(total, NO_MODEL in models)
        return CountResult(
            total_row=total,
            files=files,
            rows=tuple(rows),
            violations=tuple(document_violations(numbers, oversized)),
            errors=tuple(map(Message.of, self._errors)),
            skipped=skipped,
        )

    def _of(self, source: Source) -> _File:
        """Paths may divide an iterable's strings into several sources, which share one count."""
        key = source if source.texts is None else None
        if key not in self._files:
            self._files[key] = _File(source)
        return self._files[key]

    def _warn(self, total: CountRow, has_nameless: bool) -> None:
        observer, given = self._task.observer, self._task.choice.model
        if total.uncounted:
            parts = with_numbers(Counter(total.uncounted))
            what = "parts whose tokens cannot be known here"
            if self._task.options.usage:
                what = "what is billed beside the recorded usage"
            observer.warning(
                f"The figures leave out {what}: {parts}. The first is in {self._first_uncounted}."
            )
        options = self._task.options
        if options.usage and total.unpriced and options.price_in and options.price_out is None:
            remedy = Option("price_out", metavar="USD")
            observer.warning(Message("Some output tokens have no price. Give {}.", remedy))
        if given is None:
            if has_nameless and total.unpriced and (self.named or options.usage):
                advice = Option("model"), Option("by", "model")
                observer.warning(
                    Message("Some records name no model. To price them, give {} and {}.", *advice)
                )
            return
        own = _entry(given)
        others = Counter({name: n for name, n in self.named.items() if _entry(name) != own})
        if not others:
            return
        by_model, option = Option("by", "model"), Option("model", given)
        outcome = Message("They are priced as {}, and {} prices each as its own.", given, by_model)
        if options.by == "model":
            outcome = Message("Under {}, each is priced as its own.", by_model)
        named = with_numbers(others)
        observer.warning(
            Message("Some records name another model than {}: {}.\n{}", option, named, outcome)
        )


def own_pricing(task: Task, model: str) -> Pricing:
    """That of a model that a request names, under the cost options."""
    pricing = find_pricing(model, **task.options.costs)
    assert pricing is not None
    if not pricing.has_price:
        task.observer.warning(f"genai-prices has no token price for {model}, so it has no cost.")
    return pricing


def _file_row(file: _File) -> CountRow:
    rows = [row for own in file.by_model.values() for row in own]
    return summed(file.source.name, rows).replace(path=file.source.path)


def _entry(model: str) -> str:
    """The same for `gpt-4o` and `openai/gpt-4o-2024-08-06`."""
    listing = find_listing(model)
    return listing.entry if listing else model.lower()


def with_numbers(counts: Counter[str]) -> str:
    """Such as `o3 (12), gpt-5 (1)`."""
    named = [f"{name} ({number:,})" for name, number in counts.most_common(_MAX_NAMED)]
    return list_first(named, _MAX_NAMED, total=len(counts))
