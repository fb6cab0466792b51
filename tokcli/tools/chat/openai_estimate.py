"""Estimates a request to OpenAI's models, whose prompt format is not public.

The constants are those that OpenAI publishes for counting messages and functions.
"""

from __future__ import annotations

import json
from typing import Any

from tokcli.engine.tokenizer import Tokenizer
from tokcli.tools.chat.breakdown import GENERATION_PROMPT, Breakdown, MessageTokens
from tokcli.tools.chat.input.conversation import ChatMessage, Conversation, text_of, with_arguments

REASON = "OpenAI publishes an overhead for each message, not its prompt format"

_PER_MESSAGE, _PER_NAME, _PER_REPLY = 3, 1, 3
_PER_PROPERTY, _PER_PROPERTY_LIST, _PER_CHOICE, _PER_CHOICE_LIST, _PER_TOOL_LIST = 3, 3, 3, -3, 12
# An encoding is known by the ID of its <|endofprompt|>.
_PER_FUNCTION = {100276: 10, 200018: 7}


def is_openai(tokenizer: Tokenizer) -> bool:
    """Whether this is cl100k or o200k. gpt-oss adds special tokens to o200k, and has a template."""
    special = tokenizer.special_tokens
    return special.get("<|endofprompt|>") in _PER_FUNCTION and len(special) <= 5


def estimate(tokenizer: Tokenizer, conversation: Conversation) -> Breakdown:
    messages = with_arguments(conversation.messages, as_text=True)
    extras = [_tools(tokenizer, conversation.tools)] if conversation.tools else []
    extras.append(MessageTokens(GENERATION_PROMPT, overhead=_PER_REPLY))
    return Breakdown([_message(tokenizer, message) for message in messages], extras)


def _message(tokenizer: Tokenizer, message: ChatMessage) -> MessageTokens:
    role = message["role"]
    counts = MessageTokens(
        role, tokenizer.count(text_of(message)), _PER_MESSAGE + tokenizer.count(role)
    )
    if "name" in message:
        counts.content += tokenizer.count(str(message["name"]))
        counts.overhead += _PER_NAME
    for call in message.get("tool_calls", ()):
        counts.content += sum(
            tokenizer.count(call["function"][key]) for key in ("name", "arguments")
        )
        counts.overhead += _PER_MESSAGE
    return counts


def _tools(tokenizer: Tokenizer, tools: list[dict[str, Any]]) -> MessageTokens:
    counts = MessageTokens("tools", overhead=_PER_TOOL_LIST)

    def add(overhead: int, *fields: object) -> None:
        counts.overhead += overhead
        counts.content += tokenizer.count(":".join(map(str, fields)).removesuffix("."))

    for function in (tool["function"] for tool in tools):
        per_function = _PER_FUNCTION[tokenizer.special_tokens["<|endofprompt|>"]]
        add(per_function, function["name"], function.get("description", ""))
        properties = _object(_object(function.get("parameters")).get("properties"))
        if properties:
            counts.overhead += _PER_PROPERTY_LIST
        for name, given in properties.items():
            schema = _object(given)
            add(_PER_PROPERTY, name, schema.pop("type", ""), schema.pop("description", ""))
            if isinstance(schema.get("enum"), list):
                counts.overhead += _PER_CHOICE_LIST
                for choice in schema.pop("enum"):
                    add(_PER_CHOICE, choice)
            if schema:  # nothing is published for nested schemas
                add(0, json.dumps(schema, ensure_ascii=False, separators=(",", ":")))
    return counts


def _object(value: object) -> dict[str, Any]:
    return dict(value) if isinstance(value, dict) else {}
