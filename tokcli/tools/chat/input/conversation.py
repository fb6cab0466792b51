"""Brings the shapes of OpenAI, Anthropic, Gemini and ShareGPT to the one that templates read.

`log_records` finds the request, `shapes/` translate each provider's items, and `builder` makes
messages of them. What has no text for a template is kept as a `Part`, so nothing vanishes.
"""

from __future__ import annotations

import reprlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from tokcli.tools.chat.input import parts
from tokcli.tools.chat.input.builder import (
    ANTHROPIC,
    COLUMNS,
    GEMINI,
    MAX_MESSAGES,
    OPENAI_CHAT,
    OPENAI_RESPONSES,
    ROLES,
    SHAREGPT,
    Builder,
    ChatMessage,
    read_tools,
)
from tokcli.tools.chat.input.dataset_records import is_record, record_request
from tokcli.tools.chat.input.log_records import ENVELOPES, LISTS, Tier, unwrap
from tokcli.tools.chat.input.parts import Part
from tokcli.tools.chat.input.shapes import anthropic, gemini, openai
from tokcli.tools.chat.input.values import BadConversation, check_field, check_values, parsed_json

__all__ = [
    "ANTHROPIC",
    "COLUMNS",
    "GEMINI",
    "MAX_CONVERSATION_CHARS",
    "MAX_MESSAGES",
    "OPENAI_CHAT",
    "OPENAI_RESPONSES",
    "RESERVED_VARIABLES",
    "ROLES",
    "SHAREGPT",
    "BadConversation",
    "ChatMessage",
    "Conversation",
    "check_values",
    "flattened",
    "is_conversation",
    "parsed_json",
    "read_conversation",
    "read_tools",
    "text_of",
    "too_long",
    "with_arguments",
]

# Each rendering sets these itself.
RESERVED_VARIABLES = ("messages", "tools", "add_generation_prompt")
MAX_CONVERSATION_CHARS = 32 << 20  # of one conversation's JSON


def too_long() -> BadConversation:
    return BadConversation(
        f"this is over {MAX_CONVERSATION_CHARS >> 20} MiB, the limit for one conversation."
    )


@dataclass(frozen=True)
class Conversation:
    """Messages and tools as a template takes them, and what else the record said.

    Attributes:
        names: What each message is called in the input, which may give the system prompt apart.
        variables: Its own `chat_template_kwargs`.
        parts: All that has no text for a template. Most callers want `uncounted`.
        model: The record's own, as it is spelled in the request, its wrapper or its URL.
        tier: The service tier or speed that it names, if that has prices of its own.
        shape: "openai-chat", "openai-responses", "anthropic", "gemini", "sharegpt", or "columns"
            for a record such as Alpaca's.
        record: The value that was read, unchanged.
        request: The request within it.
        field_name: The field of `record` that it was read from, if one was named.
        path: The keys that lead from `record` to its list of messages. It is empty if `record` is
            that list, and None if there is no list. A string on the way holds JSON.
        items: For each message, the index in that list of the item that it came from, or None for
            a system prompt beside the list. One item may give several messages. An item that gives
            none, such as encrypted reasoning, belongs with the next one that does.
    """

    messages: list[ChatMessage]
    tools: list[dict[str, Any]] = field(default_factory=list)
    names: list[str] = field(default_factory=list, compare=False)
    variables: dict[str, Any] = field(default_factory=dict)
    parts: tuple[Part, ...] = ()
    model: str | None = field(default=None, compare=False)
    tier: Tier = field(default=(), compare=False)
    shape: str = field(default=OPENAI_CHAT, compare=False)
    record: Any = field(default=None, compare=False, repr=False)
    request: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    field_name: str | None = field(default=None, compare=False)
    path: tuple[str, ...] | None = field(default=None, compare=False)
    items: list[int | None] = field(default_factory=list, compare=False)

    @property
    def uncounted(self) -> tuple[Part, ...]:
        """What a prompt made by a template lacks. An estimate has a shorter list of its own."""
        return tuple(part for part in self.parts if part.kind not in parts.BILLING_ONLY)

    def name(self, index: int) -> str:
        return self.names[index] if self.names else f"message {index + 1}"

    def describe(self, index: int) -> str:
        return f"{self.name(index)} ({self.messages[index]['role']})"


def is_conversation(item: object) -> bool:
    """Whether an array's item is a conversation, as in ShareGPT's files, and not a message."""
    if isinstance(item, dict):
        has_list = any(key in item for key in (*LISTS, *ENVELOPES))
        return "role" not in item and "call_id" not in item and (has_list or is_record(item))
    return isinstance(item, list)


def read_conversation(value: Any) -> Conversation:
    """Reads a list of messages, a request, or a record of a log or a data set.

    >>> image = {"type": "image_url", "image_url": {"url": "https://example.com/cat.png"}}
    >>> request = {"model": "gpt-4o", "messages": [{"role": "user", "content": [image]}]}
    >>> conversation = read_conversation({"body": request})
    >>> conversation.model, conversation.path, [str(part) for part in conversation.uncounted]
    ('gpt-4o', ('body', 'messages'), ['image (image_url) in message 1'])
    """
    found = unwrap(value if isinstance(value, dict) else {"messages": value})
    request = found.request
    if is_columns := is_record(request):
        request = record_request(request)
    key, listed = _listed(request, found.model)
    shape = COLUMNS if is_columns else _shape(request, key, listed)
    settings = gemini.settings(request) if shape == GEMINI else request

    builder = Builder(shape, names_model=found.model is not None)
    for system in _system_prompts(settings, shape):
        builder.add(system, None)
    for index, item in enumerate(listed):
        builder.add(item, index)
    builder.add_tools(settings.get("tools"))
    if settings.get("functions") != settings.get("tools"):  # OpenAI's older field
        builder.add_tools(settings.get("functions"))
    builder.add_fields(found.request, settings)
    builder.finish()

    path: tuple[str, ...] | None = None
    if not is_columns and isinstance(request.get(key), list):
        path = (*found.path, key) if isinstance(value, dict) else ()
    return Conversation(
        builder.messages,
        builder.tools,
        builder.names,
        _variables(request, found.model),
        tuple(builder.parts),
        model=found.model,
        tier=found.tier,
        shape=shape,
        record=value,
        request=request,
        path=path,
        items=builder.items,
    )


def _listed(request: dict[str, Any], model: str | None) -> tuple[str, list[Any]]:
    """The key of the messages, and their list."""
    keys = [key for key in LISTS if key in request]
    stored = [part.type for part in openai.request_parts(request)]
    keys = [key for key in keys if key not in stored or (keys == [key] and model is None)]
    has_prompt = stored or request.get("instructions")
    if has_prompt and model and keys in ([], ["input"]) and not request.get("input"):
        return "input", []  # Responses needs no input beside a stored prompt or instructions
    if not keys:
        names = ", ".join(map(reprlib.repr, list(request)[:8])) or "none"
        raise BadConversation(f'there is no list of "messages". The keys are: {names}.')
    key = next((key for key in keys if request[key] is not None), keys[0])
    listed = request[key]
    if key == "input" and isinstance(listed, str) and model:
        listed = [{"role": "user", "content": listed}]
    elif key == "contents" and isinstance(listed, dict | str):
        listed = [listed]
    if not (isinstance(listed, list) and listed):
        raise BadConversation(f'"{key}" must be a list of one message or more.')
    return key, listed


def _shape(request: dict[str, Any], key: str, listed: list[Any]) -> str:
    if key == "input":
        return OPENAI_RESPONSES
    first = parts.as_object(listed[0])
    if key == "contents" or "parts" in first:
        return GEMINI
    if "from" in first:
        return SHAREGPT
    return ANTHROPIC if key == "messages" and anthropic.is_request(request) else OPENAI_CHAT


def _system_prompts(settings: dict[str, Any], shape: str) -> Iterator[ChatMessage]:
    given = [settings.get(key) for key in ("system", "instructions", "system_instruction")]
    for index, system in enumerate(given):
        if not system or system in given[:index]:
            continue
        if shape == GEMINI:
            yield {"role": "system", "parts": parts.as_object(system).get("parts", system)}
        else:
            yield {"role": "system", "content": system}


def _variables(request: dict[str, Any], model: str | None) -> dict[str, Any]:
    variables = parsed_json(request.get("chat_template_kwargs")) or {}
    if not isinstance(variables, dict):
        raise BadConversation('"chat_template_kwargs" must be an object.')
    check_field('"chat_template_kwargs"', variables)
    # vLLM gives a request's passages to the template. A data set's column is no such request.
    if model and (documents := request.get("documents")):
        check_field('"documents"', documents)
        variables = {"documents": documents} | variables
    if reserved := [name for name in RESERVED_VARIABLES if name in variables]:
        raise BadConversation(f'"chat_template_kwargs" cannot hold "{reserved[0]}".')
    return variables


def text_of(message: ChatMessage) -> str:
    content = message.get("content", "")
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def flattened(messages: list[ChatMessage]) -> list[ChatMessage]:
    """The messages with each content as one string, which is all that some templates take."""
    return [message | {"content": text_of(message)} for message in messages]


def with_arguments(messages: list[ChatMessage], *, as_text: bool) -> list[ChatMessage]:
    """With each tool call's arguments as an object, as most templates want, or else as JSON."""

    def convert(call: dict[str, Any]) -> dict[str, Any]:
        arguments = call["function"]["arguments"]
        if not as_text:
            arguments = parsed if isinstance(parsed := parsed_json(arguments), dict) else arguments
        else:
            arguments = parts.as_text(arguments)
        return call | {"function": call["function"] | {"arguments": arguments}}

    return [
        message | {"tool_calls": list(map(convert, message["tool_calls"]))}
        if "tool_calls" in message
        else message
        for message in messages
    ]
