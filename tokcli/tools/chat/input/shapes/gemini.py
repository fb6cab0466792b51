"""Gemini's generateContent, in the camelCase of its REST API or the snake_case of its SDK."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from tokcli.tools.chat.input import parts
from tokcli.tools.chat.input.parts import (
    Call,
    Content,
    Part,
    Result,
    Thought,
    as_list,
    as_object,
    as_text,
    media,
    without,
)

_SERVER_TOOLS = (
    *("retrieval", "computer_use", "file_search", "google_search", "google_maps", "url_context"),
    *("code_execution", "enterprise_web_search", "google_search_retrieval", "mcp_servers"),
    *("parallel_ai_search", "exa_ai_search"),
)
# These say how to read a part, and hold none of its content.
_PART_SETTINGS = ("thought", "thought_signature", "media_resolution", "media_processing")


@lru_cache(maxsize=256)
def _snake_case(key: str) -> str:
    return re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), key)


def fields(value: Any) -> dict[str, Any]:
    """An object's fields that are set, in snake_case. What they hold keeps the user's own keys."""
    return {_snake_case(key): item for key, item in as_object(value).items() if item is not None}


def settings(request: dict[str, Any]) -> dict[str, Any]:
    """The SDK has in `config` what the REST API has at the top and in `generationConfig`."""
    top = fields(request)
    return top | fields(top.get("generation_config")) | fields(top.get("config"))


def read_item(item: Any) -> tuple[Any, list[Any]]:
    """The role and content of one of the `contents`, which may be just a part or a list of them."""
    if isinstance(item, dict) and ("parts" in item or "role" in item):
        role, given = item.get("role") or "user", as_list(item.get("parts"))
        role = role.lower() if isinstance(role, str) else role  # Vertex takes "USER" and "MODEL"
    else:
        given = as_list(item)
        role = "model" if any("function_call" in fields(part) for part in given) else "user"
    return role, [content for part in given for content in _read_part(part)]


def _read_part(given: Any) -> list[Content]:
    if not isinstance(given, dict):
        return [given if isinstance(given, str) else parts.unknown(given)]
    part = fields(given)
    content = [one for key in part for one in _read_field(key, part)]
    if isinstance(signature := part.get("thought_signature"), str):
        content.append(Part(parts.SIGNATURE, "thoughtSignature", data=signature))
    return content


def _read_field(key: str, part: dict[str, Any]) -> list[Content]:
    value = fields(part[key])
    match key:
        case "text" if isinstance(part[key], str):
            return [Thought(part[key]) if part.get("thought") else part[key]]
        case "function_call":
            arguments = value.get("args") or value.get("partial_args")  # the second, if streamed
            return [Call(value.get("name"), arguments, value.get("id"))]
        case "function_response":
            files = [one for given in as_list(value.get("parts")) for one in _read_part(given)]
            text = as_text(value.get("response", {}))
            return [Result([text, *files] if files else text, value.get("id"), value.get("name"))]
        case "inline_data" | "file_data":
            type = "inlineData" if key == "inline_data" else "fileData"
            level = fields(part.get("media_resolution")).get("level")
            return media(type, value.get("mime_type"), value.get("data"), level)
        case "executable_code":
            return [as_text(value.get("code", ""))]
        case "code_execution_result":
            return [as_text(value.get("output", ""))]
        case "audio_transcription":
            return [as_text(value.get("text", ""))]
        case "speech_metadata":
            return [as_text(value[name]) for name in ("speaker", "style") if name in value]
        case "tool_call":
            return [Part(parts.SERVER_RESULT, "toolCall")]
        case "tool_response":
            return [Part(parts.SERVER_RESULT, "toolResponse")]
    if key in _PART_SETTINGS or key.endswith("_metadata"):
        return []
    return [parts.unknown({key: None})]


def read_tool(given: dict[str, Any]) -> list[dict[str, Any] | Part] | None:
    """One of Gemini's tools holds any number of functions. None for any other tool."""
    tool = fields(given)
    if not any(key in tool for key in ("function_declarations", *_SERVER_TOOLS)):
        return None
    declarations = as_list(tool.pop("function_declarations", None))
    others = [
        Part(parts.SERVER_TOOL, key) if key in _SERVER_TOOLS else parts.unknown({key: None})
        for key in tool
    ]
    return [*(_function(fields(one)) for one in declarations), *others]


def _function(declaration: dict[str, Any]) -> dict[str, Any]:
    renamed = {"parameters_json_schema": "parameters", "response_json_schema": "response"}
    return {renamed.get(key, key): value for key, value in without(declaration, "behavior").items()}


def request_parts(settings: dict[str, Any]) -> Iterator[Part]:
    """What the fields beside the contents and tools add to the prompt."""
    if settings.get("cached_content"):
        yield Part(parts.STORED_HISTORY, "cachedContent")
    if settings.get("continuation_token"):
        yield Part(parts.STORED_HISTORY, "continuationToken")
    if fields(settings.get("audio_transcription_config")).get("source_text"):
        yield Part(parts.UNKNOWN, "sourceText")
