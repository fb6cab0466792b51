"""Counts conversations as `chat` does: all as one model, or each as the model that it names."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

from tokcli.engine.documents.sources import Source
from tokcli.engine.errors import Message, Option, TokcliError
from tokcli.engine.loading import registry
from tokcli.engine.observer import SILENT
from tokcli.engine.pricing import Pricing, known_tokenizer
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.util.frozen import FrozenDict
from tokcli.tools.chat.estimates.rules import rule_for
from tokcli.tools.chat.input.conversation import GEMINI, Conversation
from tokcli.tools.chat.input.files import Reader
from tokcli.tools.chat.input.log_records import Tier
from tokcli.tools.chat.model import ChatModel, Count, estimating_tokenizer
from tokcli.tools.chat.templating import Templating
from tokcli.tools.common.choice import NoTokenizer
from tokcli.tools.count import models
from tokcli.tools.count.options import Task
from tokcli.tools.count.requests import RequestSums, own_pricing, with_numbers
from tokcli.tools.count.result import CountResult
from tokcli.tools.count.rows import RequestPricer, place

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@dataclass(frozen=True)
class _Model:
    chat: ChatModel
    pricer: RequestPricer

    @property
    def estimate(self) -> str | None:
        """Why its counts are not exact."""
        return self.chat.estimate or models.stand_in_note(self.pricer.pricing, self.chat.tokenizer)


class _Work:
    """Counts a conversation, here or in one of the reader's worker processes.

    A worker has the models that were known when it started, and can add those that are estimated.
    For any other it raises an error, on which the reader counts that conversation here.
    """

    def __init__(
        self,
        find: Callable[[str | None], _Model] | None,
        templating: Templating,
        encodings: dict[str | None, Tokenizer],
        is_fixed: bool,
        has_default: bool,
    ) -> None:
        self._find, self._templating, self._encodings = find, templating, encodings
        self._is_fixed, self._has_default = is_fixed, has_default
        self._chats: dict[str | None, ChatModel] = {}

    def __call__(self, conversation: Conversation) -> tuple[Count, str | None, Tier]:
        named = conversation.model
        if named is None and conversation.shape == GEMINI and not self._has_default:
            named = "gemini"  # its model is in the URL, which a log may have left out
        key = None if self._is_fixed else named
        if key not in self._chats:
            self._chats[key] = self._find(key).chat if self._find else self._estimated(key)
        count = self._chats[key].count(conversation)
        if count.uncounted:  # an image's bytes need not be kept
            parts = tuple(replace(part, data=None, tool=None) for part in count.uncounted)
            count = count._replace(uncounted=parts)
        return count, named, conversation.tier

    def _estimated(self, name: str | None) -> ChatModel:
        encoding = estimating_tokenizer(name) if name and not self._templating.template else None
        if encoding is None or encoding not in self._encodings:
            raise TokcliError(f"{name} is not loaded in this process.")
        return ChatModel(self._encodings[encoding], self._templating, SILENT, name)

    def __getstate__(self) -> dict[str, Any]:
        copies = {"_chats": dict(self._chats), "_encodings": dict(self._encodings)}
        return vars(self) | copies | {"_find": None}


class ConversationCounter:
    """`tokenizer` is None if each request is counted as the model that it names."""

    def __init__(self, task: Task) -> None:
        assert task.templating is not None
        self._task, self._templating = task, task.templating
        self._models: dict[str | None, _Model] = {}  # None for the one that was chosen
        self._loaded: dict[str | None, Tokenizer] = {}
        self.tokenizer: Tokenizer | None = None
        self.allow_special: bool | Collection[str] = task.templating.allow_special
        if task.options.by != "model" and self._is_chosen():
            self._models[None] = self._chosen_model()
            self.tokenizer = self._models[None].chat.tokenizer
            self.allow_special = task.allowed_special(self.tokenizer)

    def count(self, sources: list[Source]) -> CountResult:
        task, sums = self._task, RequestSums(self._task)
        reader = Reader(
            task.inputs,
            task.observer,
            tools=self._templating.tools,
            on_error=sums.remove,
            threads=task.options.threads,
        )
        is_fixed = self.tokenizer is not None
        work = _Work(self._find, self._templating, self._loaded, is_fixed, self._is_chosen())
        for location, (count, named, tier) in reader.map(sources, work):
            pricer = self._find(None if is_fixed else named).pricer.at(tier, task.observer)
            pricing = pricer.pricing
            is_unpriced = not (is_fixed or (pricing and pricing.has_price))
            row = pricer.row(
                count.tokens,
                (count.low, count.high),
                **place(location),
                model=pricing.model if pricing else None,
                unpriced=int(is_unpriced),
                uncounted=FrozenDict(Counter(part.kind for part in count.uncounted)),
                parts=count.uncounted,
            )
            sums.add(location, row, pricing, named)
        used = list(self._models.values())
        for model in used:
            model.chat.finish()
        self._warn_of_other_makers(sums.named)
        tokenizers = {model.chat.tokenizer.fingerprint: model.chat.tokenizer for model in used}
        pricings = tuple(model.pricer.pricing for model in used if model.pricer.pricing)
        is_one = list(self._models) == [None]
        reasons = dict.fromkeys(model.estimate for model in used if model.estimate)
        result = sums.result(sources, reader.skipped)
        if is_one and result.total_row.unpriced:  # with no model at all, no price is missed
            result = result.replace(
                total_row=result.total_row.replace(unpriced=0),
                files=tuple(row.replace(unpriced=0) for row in result.files),
                rows=tuple(row.replace(unpriced=0) for row in result.rows),
            )
        return result.replace(
            tokenizers=tuple(tokenizers.values()),
            pricing=next(iter(pricings), None) if is_one else None,
            pricings=() if is_one else pricings,
            estimate="; ".join(reasons) or None,
        )

    def _is_chosen(self) -> bool:
        """Whether a tokenizer or a model was named or set, as opposed to falling to `builtin`."""
        choice = self._task.choice
        if choice.ref is not None or choice.model is not None:
            return True
        try:
            choice.default(SILENT, allow_builtin=False)
        except NoTokenizer:
            return False
        return True

    def _find(self, name: str | None) -> _Model:
        if name not in self._models:
            self._models[name] = self._chosen_model() if name is None else self._own_model(name)
        return self._models[name]

    def _chosen_model(self) -> _Model:
        pricing = models.chosen_pricing(self._task)
        try:
            tokenizer = models.chosen_tokenizer(self._task, pricing)
        except NoTokenizer as error:
            raise NoTokenizer("A conversation names no model. {}", error) from None
        return self._model(tokenizer, pricing)

    def _own_model(self, name: str) -> _Model:
        task, pricing = self._task, own_pricing(self._task, name)
        if task.choice.ref is not None:
            return self._model(self._load(None), pricing)
        own = known_tokenizer(pricing)
        if encoding := estimating_tokenizer(name) or registry.encoding_for(own or name):
            return self._model(self._load(encoding), pricing)
        # As a server such as vLLM names its model. A log never chooses a file on this machine.
        if own is None and pricing.listing is None and _HUB_ID.fullmatch(name):
            own = name
        if own is not None and not os.path.exists(own):
            tokenizer = models.own_or_stand_in(task, name, own)
            try:
                return self._model(tokenizer, pricing)
            except TokcliError as error:  # it has no template
                models.warn_of_stand_in(task, name, error)
        return self._model(self._load(models.STAND_IN), pricing)

    def _load(self, ref: str | None) -> Tokenizer:
        """None is the tokenizer that was named."""
        if ref not in self._loaded:
            choice = self._task.choice if ref is None else self._task.choice.replace(ref=ref)
            self._loaded[ref] = choice.load(self._task.observer)
        return self._loaded[ref]

    def _model(self, tokenizer: Tokenizer, pricing: Pricing | None) -> _Model:
        name = pricing.model if pricing else None
        chat = ChatModel(tokenizer, self._templating, self._task.observer, name)
        return _Model(chat, RequestPricer(pricing))

    def _warn_of_other_makers(self, named: Counter[str]) -> None:
        """Claude's tools cost several times what OpenAI's rule gives."""
        if (
            self.tokenizer is None
            or self._task.choice.model
            or not self._models[None].chat.estimate
        ):
            return
        rules = {name: rule_for(name) for name in named}
        others = {
            name: named[name] for name, rule in rules.items() if rule and rule.provider != "openai"
        }
        if others:
            self._task.observer.warning(
                Message(
                    "Requests to {} are counted as if to OpenAI.\n{} counts each as its own model.",
                    with_numbers(Counter(others)),
                    Option("by", "model"),
                )
            )
