"""Takes each conversation of the input to its result: trimmed, rendered and held to the budget."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from tokcli.engine.documents.sources import Source
from tokcli.engine.errors import Message, Option, OptionError
from tokcli.tools.chat.breakdown import Breakdown
from tokcli.tools.chat.formatter import PromptFormatter
from tokcli.tools.chat.input.conversation import Conversation, text_of
from tokcli.tools.chat.input.files import Reader
from tokcli.tools.chat.input.parts import Part
from tokcli.tools.chat.model import ChatModel
from tokcli.tools.chat.result import ChatResult, Dropped, MessageResult, PromptResult
from tokcli.tools.chat.trimming import trim_oldest


class NamedModel(NamedTuple):
    name: str
    model: ChatModel
    silent_copy: Callable[[], ChatModel]


@dataclass(frozen=True)
class Budget:
    max: int | None
    trims: bool
    allows_uncounted: bool

    def is_exceeded(self, counts: Breakdown) -> bool:
        return self.max is not None and (counts.high if self.trims else counts.tokens) > self.max


@dataclass(frozen=True)
class _Work:
    """From a conversation to what is left of it, and its prompts. Worker processes get a copy."""

    models: list[NamedModel]
    counters: list[ChatModel]  # silent copies of the models, which count the tries of `trim`
    budget: Budget
    tools: list[dict[str, Any]]
    masked: bool

    def __call__(self, conversation: Conversation) -> tuple[Conversation, tuple[PromptResult, ...]]:
        whole = [counter.count(conversation) for counter in self.counters]
        limit = self.budget.max or 0

        def excess(candidate: Conversation) -> int:
            return max(counter.count(candidate).high for counter in self.counters) - limit

        whole_excess = max((count.high - limit for count in whole), default=0)
        trimmed = trim_oldest(conversation, excess, whole_excess, self.tools)
        prompts = []
        for number, named in enumerate(self.models):
            counts = named.model.break_down(trimmed.conversation, masked=self.masked)
            dropped = None
            if whole:
                saved = whole[number].tokens - counts.tokens
                dropped = Dropped(trimmed.turns, trimmed.indexes, saved)
            prompts.append(self._prompt_result(named, trimmed.conversation, counts, dropped))
        return trimmed.conversation, tuple(prompts)

    def _prompt_result(
        self,
        named: NamedModel,
        conversation: Conversation,
        counts: Breakdown,
        dropped: Dropped | None,
    ) -> PromptResult:
        prompt, model = counts.prompt, named.model
        messages = [
            MessageResult(one.role, text_of(message), one.content, one.overhead)
            for message, one in zip(conversation.messages, counts.messages, strict=True)
        ]
        extras = [MessageResult(one.role, "", one.content, one.overhead) for one in counts.extras]
        return PromptResult(
            name=named.name,
            fingerprint=model.tokenizer.fingerprint,
            template=model.template_name,
            estimate=model.estimate,
            text=prompt.rendering.text if prompt else None,
            ids=tuple(prompt.tokens.ids) if prompt else None,
            assistant_mask=None if counts.mask is None else tuple(counts.mask),
            tokens=counts.tokens,
            content_tokens=counts.content,
            overhead_tokens=counts.overhead,
            messages=tuple(messages),
            extras=tuple(extras),
            over_max=self.budget.is_exceeded(counts),
            message_spans=counts.spans,
            content_spans=counts.content_spans,
            special_spans=tuple(prompt.special_spans) if prompt else (),
            low=counts.low,
            high=counts.high,
            uncounted=counts.uncounted,
            dropped=dropped,
        )


def _bare_prompt(
    formatter: PromptFormatter, as_ids: bool, conversation: Conversation
) -> tuple[str, tuple[Part, ...]]:
    if as_ids:
        return " ".join(map(str, formatter.prompt(conversation).tokens.ids)), conversation.uncounted
    return formatter.text(conversation), conversation.uncounted


def _no_conversation() -> OptionError:
    return OptionError(
        "There is no conversation. Give a JSON file, or {}.", Option("user", metavar="TEXT")
    )


class ChatStream:
    """Any number of conversations, which are read and rendered one at a time."""

    def __init__(
        self, reader: Reader, sources: list[Source], models: list[NamedModel], budget: Budget
    ) -> None:
        self.models = models
        self._reader, self._sources, self._budget = reader, sources, budget
        self._uncounted: Counter[str] = Counter()
        self._first_uncounted = ""
        self._in_range = 0  # the prompts that are within the budget, but for the top of their range
        self._first_in_range = ""

    def results(self, *, masked: bool = True) -> Iterator[ChatResult]:
        """Deriving the assistant mask takes more renderings, so `masked=False` leaves it out."""
        location = None
        reader, budget = self._reader, self._budget
        counters = [one.silent_copy() for one in self.models] if budget.trims else []
        work = _Work(self.models, counters, budget, reader.tools, masked)
        for location, (conversation, prompts) in reader.map(self._sources, work):
            record = location.record if location.unit else None
            result = ChatResult(prompts, location.source.name, location.unit, record, conversation)
            self._check_uncounted(result, conversation)
            self._note_in_range(result)
            yield result
        if location is None:
            raise _no_conversation()

    def bare_prompts(self, *, as_ids: bool) -> Iterator[str]:
        """Each prompt's text, or its IDs between spaces, under one template and no budget.

        It takes a third of the time of `results`, which also counts each message's tokens.
        """
        formatter, location = self.models[0].model.formatter, None
        assert formatter is not None
        work = partial(_bare_prompt, formatter, as_ids)
        for location, (prompt, parts) in self._reader.map(self._sources, work):
            if parts:
                self._note_uncounted(parts, str(location))
            yield prompt
        if location is None:
            raise _no_conversation()

    @property
    def reads_a_pipe(self) -> bool:
        return any(source.is_pipe for source in self._sources)

    def finish(self) -> None:
        """Warns of text that a tokenizer lost, and of parts that were left out."""
        for one in self.models:
            one.model.finish()
        if self._uncounted:
            kinds = ", ".join(f"{kind} ({count:,})" for kind, count in self._uncounted.items())
            self._reader.observer.warning(
                f"Parts whose tokens cannot be known here are left out: {kinds}. "
                f"The first is in {self._first_uncounted}."
            )
        if self._in_range:
            self._reader.observer.warning(
                Message(
                    "{} of the prompts may be over {}. The first is {}.",
                    f"{self._in_range:,}",
                    Option("max", self._budget.max),
                    self._first_in_range,
                )
            )

    def _note_in_range(self, result: ChatResult) -> None:
        for prompt in result.results:
            limit = self._budget.max
            if limit is not None and prompt.high > limit and not prompt.over_max:
                self._in_range += 1
                found = f"{result.location} (up to {prompt.high:,} tokens)"
                self._first_in_range = self._first_in_range or found

    def _check_uncounted(self, result: ChatResult, conversation: Conversation) -> None:
        listed = [prompt.uncounted for prompt in result.results] or [conversation.uncounted]
        if not (parts := max(listed, key=len)):
            return
        if self._budget.max is not None and not self._budget.allows_uncounted:
            dropped = result.results[0].dropped
            raise OptionError(
                "{}: {} cannot be checked, since the {} is uncounted.\n"
                "To hold the rest to the budget, add {}.",
                result.location,
                Option("max"),
                f"{parts[0]} of those that are left" if dropped and dropped.turns else parts[0],
                Option("uncounted", "warn"),
            )
        self._note_uncounted(parts, result.location)

    def _note_uncounted(self, parts: tuple[Part, ...], location: str) -> None:
        self._uncounted.update(part.kind for part in parts)
        self._first_uncounted = self._first_uncounted or location
