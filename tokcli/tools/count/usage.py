"""Prices the usage that a log of responses recorded. Nothing is counted."""

from __future__ import annotations

from collections.abc import Iterator

from tokcli.engine.documents.blocks import Location
from tokcli.engine.documents.reader import warn_of_skipped
from tokcli.engine.documents.sources import BadInput, Source, total_size
from tokcli.engine.errors import Message, Option
from tokcli.engine.pricing import Pricing, find_pricing
from tokcli.engine.util.frozen import FrozenDict
from tokcli.tools.chat.input.conversation import BadConversation
from tokcli.tools.chat.input.field import field_value, named_field
from tokcli.tools.chat.input.files import SkipTally
from tokcli.tools.chat.input.json_stream import parse_record
from tokcli.tools.chat.input.log_records import unwrap
from tokcli.tools.chat.input.records import Item, Records
from tokcli.tools.count import models
from tokcli.tools.count.options import Task
from tokcli.tools.count.recorded import SEPARATE_STEP, read_usage, separate_steps, token_counts
from tokcli.tools.count.relay import Relay
from tokcli.tools.count.requests import RequestSums, own_pricing
from tokcli.tools.count.result import CountResult, CountRow
from tokcli.tools.count.rows import RequestPricer, place


class UsageCounter:
    """Each record is priced as the model that it names, unless `model` was given."""

    tokenizer = None
    allow_special = False

    def __init__(self, task: Task) -> None:
        self._task = task
        self._is_fixed = task.choice.model is not None and task.options.by != "model"
        if task.choice.model is None:
            self._default = find_pricing(None, **task.options.costs)
        else:
            self._default = models.chosen_pricing(task, needs_window=False)
        # A request that was answered has fitted its window, so only a given one is checked.
        self._window = find_pricing(None, context=task.options.context)
        self._pricings: dict[str, Pricing] = {}
        self._pricers: dict[str | None, RequestPricer] = {}
        self._skipped = SkipTally()

    def count(self, sources: list[Source]) -> CountResult:
        task, sums = self._task, RequestSums(self._task)
        task.observer.begin("Pricing", total_size(sources), "B")
        for source in sources:
            try:
                for location, row, named in self._rows(source):
                    sums.add(location, row, self._window, named)
            except BadInput as error:
                sums.remove(source, error)
        task.observer.end()
        warn_of_skipped(task.observer, self._skipped.count, self._skipped.first)
        result = sums.result(sources, self._skipped.count)
        if self._pricings:
            return result.replace(pricings=tuple(self._pricings.values()))
        return result.replace(pricing=self._default and self._without_window(self._default))

    def _without_window(self, pricing: Pricing) -> Pricing:
        return pricing if self._window else pricing.replace(context=None, input_limit=None)

    def _rows(self, source: Source) -> Iterator[tuple[Location, CountRow, str | None]]:
        inputs = self._task.inputs
        # With a field, the items of an array are records, whatever they hold.
        listing = inputs if inputs.lines else inputs.replace(field=inputs.field or "usage")
        records = Records(source, listing, _Progress(self._task.observer), are_prompts=False)
        for location, text in filter(None, records):
            try:
                if not isinstance(text, str):
                    raise BadConversation(Message.of(text).first_line())
                yield location, *self._row(location, text)
            except BadConversation as error:
                problem = Message("{}: {}", location, error)
                if not inputs.skip_bad:
                    advice = Message("To leave such records out, add {}.", Option("skip_bad", True))
                    raise BadInput(Message("{}\n{}", problem.first_line(), advice)) from None
                self._skipped.add(1, problem.first_line())
        self._skipped.add(records.documents.skipped, records.documents.first_skipped)

    def _row(self, location: Location, text: str) -> tuple[CountRow, str | None]:
        """A record's row, and the model that it names."""
        if not isinstance(record := parse_record(text), dict):
            raise BadConversation("a record must be a JSON object.")
        found = unwrap(record)
        # The field holds the response, or the usage itself.
        if (field := named_field(self._task.inputs)) and not isinstance(text, Item):
            value = field_value(record, field)
            inner = unwrap(value if isinstance(value, dict) else {})
            found = found._replace(
                usage=inner.usage or {"usage": value},
                model=inner.model or found.model,
                tier=inner.tier or found.tier,
            )
        reply, named = found.usage or {}, found.model
        pricing = self._pricing_of(named)
        if pricing and found.tier:
            pricer = self._pricers.setdefault(pricing.model, RequestPricer(pricing))
            pricing = pricer.at(found.tier, self._task.observer).pricing
        provider = pricing.listing.provider if pricing and pricing.listing else None
        try:
            usage = read_usage(reply, provider)
            counts = token_counts(usage)
            cost = pricing.usage_cost(usage) if pricing else None
        # genai-prices refuses figures that contradict each other, and takes a modality for text.
        except (ValueError, AttributeError) as error:
            raise BadConversation(f"its usage cannot be read: {error}.") from None
        tokens, steps = counts["input_tokens"], separate_steps(reply)
        row = CountRow(
            **place(location),
            tokens=tokens,
            documents=1,
            largest=tokens,
            cost=cost,
            unpriced=int(cost is None),
            context_share=self._window.context_share(tokens) if self._window else None,
            model=pricing.model if pricing else None,
            usage=FrozenDict(counts),
            uncounted=FrozenDict({SEPARATE_STEP: len(steps)}) if steps else None,
            parts=steps,
        )
        return row, named

    def _pricing_of(self, named: str | None) -> Pricing | None:
        if self._is_fixed:
            return self._default
        if named is None:
            if self._default and self._default.model:
                self._pricings.setdefault(self._default.model, self._default)
            return self._default
        if named not in self._pricings:
            self._pricings[named] = own_pricing(self._task, named)
        return self._pricings[named]


class _Progress(Relay):
    def warning(self, message: str) -> None:
        """Drops each file's warning of skipped records, since `count` gives one for them all."""
