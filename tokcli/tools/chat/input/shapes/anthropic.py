"""Anthropic's Messages."""

from __future__ import annotations

import re
from collections.abc import Iterator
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

_FIELDS = ("system", "anthropic_version", "thinking", "output_config", "mcp_servers")
_BLOCKS = ("tool_use", "tool_result", "thinking", "redacted_thinking", "document")
_DATED_TOOL = re.compile(r"\w+_20\d{6}|tool_search_tool_\w+|mcp_toolset")
_NESTED_FIELDS = (
    ("thread", "previous_message_id", parts.STORED_HISTORY),
    ("resumption", "token", parts.STORED_HISTORY),
    ("container", "skills", parts.SERVER_TOOL),
)
_EMPTY_SIGNATURE_CHARS = 320
_SERVER_RESULTS = (
    *("web_search_tool_result", "web_fetch_tool_result", "advisor_tool_result"),
    *("code_execution_tool_result", "bash_code_execution_tool_result", "tool_search_tool_result"),
    "text_editor_code_execution_tool_result",
)


def is_request(request: dict[str, Any]) -> bool:
    """Whether a request with `messages` has something that OpenAI's Chat does not."""
    if any(request.get(key) for key in _FIELDS):
        return True
    if any("input_schema" in as_object(tool) for tool in as_list(request.get("tools"))):
        return True
    contents = (as_object(message).get("content") for message in as_list(request["messages"]))
    return any(
        block.get("type") in _BLOCKS or "source" in block
        for content in contents
        if isinstance(content, list)
        for block in map(as_object, content)
    )


def read_part(block: dict[str, Any]) -> list[Any] | None:
    """A block of a message's content, or None if it is not one of Anthropic's.

    What it gives may hold further blocks.
    """
    match block:
        case {"type": "thinking", "thinking": str(text)}:
            return _thinking(text, as_text(block.get("signature") or ""))
        case {"type": "redacted_thinking"}:
            return [Part(parts.ENCRYPTED_REASONING, "redacted_thinking")]
        case {"type": "tool_use" | "server_tool_use" | "mcp_tool_use"}:
            return [Call(block.get("name"), block.get("input"), block.get("id"))]
        case {"type": "tool_result" | "mcp_tool_result"}:
            return [Result(block.get("content") or "", block.get("tool_use_id"))]
        case {"type": str(type)} if type in _SERVER_RESULTS:
            return [Result(_server_result(type, block.get("content")), block.get("tool_use_id"))]
        case {"type": "image"}:
            return media("image", parts.IMAGE, as_object(block.get("source")).get("data"))
        case {"type": "document"}:
            return _document(block)
        case {"type": "search_result"}:
            labels = _strings(block, "source", "title")
            return [_citable(block), *labels, *as_list(block.get("content"))]
        case {"type": "tool_reference"}:
            return [Part(parts.LOADED_TOOL, as_text(block.get("tool_name") or block.get("name")))]
        case {"type": "tool_addition", "tool": {"type": "tool_reference"} as reference}:
            return [reference]
        case {"type": "tool_addition", "tool": {"definition": definition}}:
            return [Part(parts.LOADED_TOOL, "", tool=definition)]
        case {"type": "tool_addition" | "mcp_tool_listing" as type}:
            return [Part(parts.SERVER_TOOL, type)]
        case {"type": "tool_removal" | "browser_state"}:
            return [as_text(without(block, "cache_control"))]
        case {"type": "container_upload"}:
            return [Part(parts.FILE, "container_upload")]
        case {"type": "compaction", "content": str(summary)}:
            changes = as_list(block.get("tool_changes"))
            return [Part(parts.COMPACTION, "compaction"), summary, *changes]
        case {"type": "compaction" | "fallback"}:  # a failed compaction, and a note of routing
            return []
    return None


def read_tool(tool: dict[str, Any]) -> list[dict[str, Any] | Part] | None:
    """Anthropic's own tools have a dated type and no schema. None for any other tool."""
    type = tool.get("type")
    if isinstance(type, str) and _DATED_TOOL.fullmatch(type):
        examples = [Part(parts.SERVER_TOOL, "input_examples")] if tool.get("input_examples") else []
        return [Part(parts.SERVER_TOOL, parts.label(type)), *examples]
    return None


def request_parts(request: dict[str, Any]) -> Iterator[Part]:
    """What the fields beside the messages and tools add to the prompt."""
    if request.get("mcp_servers"):
        yield Part(parts.SERVER_TOOL, "mcp_servers")
    if request.get("compaction") is not None:  # the server adds its instructions to summarize
        yield Part(parts.SERVER_TOOL, "compaction")
    for key, inner, kind in _NESTED_FIELDS:
        if as_object(request.get(key)).get(inner):
            yield Part(kind, key)


def _thinking(text: str, signature: str) -> list[Content]:
    """The signature holds the whole thought in base64. The text may be a summary, or omitted."""
    if signature and not text:
        return [Part(parts.ENCRYPTED_REASONING, "thinking")]
    if beyond := signature[_EMPTY_SIGNATURE_CHARS + len(text.encode()) * 4 // 3 :]:
        return [Thought(text), Part(parts.SIGNATURE, "signature", data=beyond)]
    return [Thought(text)]


def _document(block: dict[str, Any]) -> list[Any]:
    labels = _strings(block, "title", "context")
    match block.get("source"):
        case {"type": "text", "data": str(content)} | {"type": "content", "content": content}:
            return [_citable(block), *labels, *as_list(content)]
        case {"data": data, **source}:
            return [*labels, *media("document", source.get("media_type"), data)]
    return [*labels, Part(parts.FILE, "document")]


def _citable(block: dict[str, Any]) -> Part:
    is_cited = as_object(block.get("citations")).get("enabled")
    return Part(parts.DOCUMENT, block["type"], detail=parts.CITED if is_cited else None)


def _strings(block: dict[str, Any], *keys: str) -> list[str]:
    return [f"{block[key]}\n" for key in keys if isinstance(block.get(key), str)]


def _server_result(type: str, content: Any) -> list[Any]:
    """Search results are encrypted, and so are some others. The rest are text."""
    hidden: list[Content] = [Part(parts.SERVER_RESULT, type)]
    match content:
        case {"tool_references": references}:
            return as_list(references)
        case {"type": "web_fetch_result", "content": document}:
            return [*_strings(content, "url"), document]
        case dict() if not any(key.startswith("encrypted") for key in content):
            return [as_text(without(content, "type"))]
    return hidden
