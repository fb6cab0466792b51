"""The amounts of each feature in one request, by message."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tokcli.engine.tokenizer import Tokenizer
from tokcli.tools.chat.estimates.images import image_amounts
from tokcli.tools.chat.estimates.rules import Rule
from tokcli.tools.chat.estimates.schemas import Inliner
from tokcli.tools.chat.estimates.text import Amounts, TextMeter
from tokcli.tools.chat.input import parts
from tokcli.tools.chat.input.builder import SYSTEM_ROLES
from tokcli.tools.chat.input.conversation import GEMINI, ChatMessage, Conversation
from tokcli.tools.chat.input.parts import Part, as_object
from tokcli.tools.chat.input.shapes import gemini

TOOLS, OUTPUT_SCHEMA = "tools", "output schema"
# Azure's search over the user's data, OpenRouter's plugins, and the passages of vLLM and Cohere.
_REQUEST_FIELDS = {
    "data_sources": parts.SERVER_TOOL,
    "plugins": parts.SERVER_TOOL,
    "documents": parts.UNKNOWN,
}
# Earlier reasoning, as OpenRouter, LiteLLM and Google's endpoint for OpenAI's clients take it back.
_REASONING_FIELDS = ("reasoning_details", "thinking_blocks", "extra_content")


class Row:
    """The features of one message, of the tools, or of the like."""

    def __init__(self, role: str) -> None:
        self.role = role
        self.content: Amounts = defaultdict(float)
        self.overhead: Amounts = defaultdict(float)


class Tally:
    """What the providers' modules share: the rows, and which of the input is billed at all."""

    def __init__(self, conversation: Conversation, tokenizer: Tokenizer, rule: Rule) -> None:
        self.conversation, self.rule = conversation, rule
        self.count = tokenizer.count
        self._meter = TextMeter(tokenizer.count)
        request = conversation.request
        self.settings = gemini.settings(request) if conversation.shape == GEMINI else request
        self.rows = [Row(message["role"]) for message in conversation.messages]
        self.extras: dict[str, Row] = {}
        self.inliner = Inliner()
        self.uncounted: list[Part] = []
        self._tool_names = {tool["function"]["name"] for tool in conversation.tools}
        compactions = (part for part in conversation.parts if part.kind == parts.COMPACTION)
        self._start = max((part.message or 0 for part in compactions), default=0)
        self.last_user = max(
            (index for index, row in enumerate(self.rows) if row.role == "user"), default=-1
        )
        context = as_object(request.get("reasoning")).get("context")
        is_chosen = context in ("all_turns", "current_turn")
        self._keeps_reasoning = context == "all_turns" if is_chosen else rule.keeps_reasoning
        self.uncounted += self._gateway_fields()

    def _gateway_fields(self) -> Iterator[Part]:
        """What gateways add to OpenAI's shape, and bill. No template reads it, so it is no part."""
        for key, kind in _REQUEST_FIELDS.items():
            for request in (self.settings, as_object(self.settings.get("extra_body"))):
                if request.get(key):
                    yield Part(kind, key)
        for index, message, _ in self.messages():
            if "reasoning_content" in message or not self.bills_reasoning(index):
                continue
            holders = (message, *message.get("tool_calls", ()))
            for key in _REASONING_FIELDS:
                if any(holder.get(key) for holder in holders):
                    yield Part(parts.ENCRYPTED_REASONING, key, self.conversation.name(index), index)

    def extra(self, name: str) -> Row:
        return self.extras.setdefault(name, Row(name))

    def messages(self) -> Iterator[tuple[int, ChatMessage, Row]]:
        """Those that are billed. A compaction replaces all before it but the system prompt."""
        for index, message in enumerate(self.conversation.messages):
            if self._is_billed(index):
                yield index, message, self.rows[index]

    def parts(self) -> Iterator[tuple[Part, Row]]:
        for part in self.conversation.parts:
            if part.message is None:
                yield part, self.extra(TOOLS)
            elif self._is_billed(part.message):
                yield part, self.rows[min(part.message, len(self.rows) - 1)]

    def _is_billed(self, index: int) -> bool:
        return index >= self._start or self.rows[index].role in SYSTEM_ROLES

    def bills_reasoning(self, index: int | None) -> bool:
        """Most models are shown only the reasoning since the user's last message."""
        return self._keeps_reasoning or (index or 0) > self.last_user

    def text(self, row: Row, text: str, feature: str = "text") -> None:
        if self.rule.counts_text_exactly:
            row.content[feature] += self.count(text)
        elif text:
            self._meter.add(row.content, text, feature)

    def part(self, part: Part, row: Row) -> None:
        """Estimates a part as every provider does, or else lists it."""
        if part.kind == parts.IMAGE:
            resolution = part.detail or self.settings.get("media_resolution")
            amounts = image_amounts(self.rule.images, part.data, str(resolution or "auto").lower())
            if not amounts:
                self.uncounted.append(part)
            for feature, amount in amounts.items():
                row.content[feature] += amount
        elif part.kind == parts.ENCRYPTED_REASONING:
            if self.bills_reasoning(part.message):
                self.uncounted.append(part)
        elif part.kind == parts.LOADED_TOOL:
            if part.type not in self._tool_names:  # so only the server has its definition
                listed = replace(part, kind=parts.SERVER_TOOL, type=parts.label(part.type))
                self.uncounted.append(listed)
        elif part.kind not in parts.BILLING_ONLY:
            self.uncounted.append(part)

    def functions(self) -> tuple[list[dict[str, Any]], dict[str, dict[str, Any]]]:
        """Those that the prompt starts with, and by name those that wait until they are loaded."""
        present, deferred = [], {}
        for tool in self.conversation.tools:
            function = tool["function"]
            if function.get("defer_loading") or tool.get("defer_loading"):
                deferred[function["name"]] = function
            else:
                present.append(function)
        return present, deferred

    def output_schema(self) -> dict[str, Any] | None:
        """Its `schema`, and any `name` and `description`, wherever the request's shape keeps it."""
        settings = self.settings
        for format in (
            as_object(settings.get("response_format")).get("json_schema"),
            as_object(settings.get("text")).get("format"),
            as_object(settings.get("output_config")).get("format"),
            settings.get("output_format"),
            settings.get("response_format"),
            as_object(settings.get("response_format")).get("text"),
            {"schema": settings.get("response_json_schema") or settings.get("response_schema")},
        ):
            if isinstance(format, dict) and format.get("schema") is not None:
                return format
        return None
