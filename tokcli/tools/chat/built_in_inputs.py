"""What the built-in templates cannot work out in Jinja, which has no JSON parser and no files."""

from __future__ import annotations

import json
import os
import re
from dataclasses import replace
from typing import Any

from tokcli.engine.tokenizer import Tokenizer
from tokcli.tools.chat.caches import chat_metadata
from tokcli.tools.chat.input.conversation import ChatMessage, Conversation, parsed_json

_TEKKEN_HEADER_BYTES = 4096  # its `config` comes before its vocabulary


def mistral_version(tokenizer: Tokenizer) -> int:
    """The version of the instruct format: as the file states it, or else by the special tokens.

    The tokens alone do not tell version 2 from 3, nor Tekken's 3 from 7 or 11 from 13.
    """
    path = tokenizer.name
    path = os.path.join(path, "tekken.json") if os.path.isdir(path) else path
    if os.path.isfile(path):
        with open(path, "rb") as file:
            start = file.read(_TEKKEN_HEADER_BYTES).decode("latin-1")
        in_name = re.search(r"\.model\.v([1237])(m1)?$", path)
        if stated := in_name or re.search(r'"version":\s*"v(3|7|11|13)"', start):
            return int(stated[1])
    metadata = chat_metadata(tokenizer)
    tokens = {token.text for token in metadata.added}
    if "[ARGS]" in tokens:
        return 13 if "[THINK]" in tokens else 11
    if "[SYSTEM_PROMPT]" in tokens and not metadata.is_byte_level:
        return 7
    return 3 if "[INST]" in tokens else 1


def prepared(template: str, conversation: Conversation) -> Conversation:
    """The conversation as this built-in template takes it. Each message keeps its place."""
    prepare = {"mistral": _with_json_result, "harmony": _with_arguments_text}.get(template)
    if prepare is None:
        return conversation
    return replace(conversation, messages=list(map(prepare, conversation.messages)))


def _with_json_result(message: ChatMessage) -> ChatMessage:
    """mistral-common parses a tool's result if it is JSON, and writes it again."""
    if message["role"] != "tool":
        return message
    content = message.get("content", "")
    text = content if isinstance(content, str) else "\n\n".join(part["text"] for part in content)
    if (value := parsed_json(text := text or "{}")) is text:
        return message
    return message | {"content": json.dumps(value, ensure_ascii=False), "is_json": True}


def _with_arguments_text(message: ChatMessage) -> ChatMessage:
    """Harmony shows a call's arguments as the model wrote them, and not parsed."""

    def with_text(call: dict[str, Any]) -> dict[str, Any]:
        arguments = call["function"]["arguments"]
        return call | {"arguments_text": arguments} if isinstance(arguments, str) else call

    if "tool_calls" not in message:
        return message
    return message | {"tool_calls": list(map(with_text, message["tool_calls"]))}
