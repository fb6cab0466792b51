"""Reads the usage in a provider's response, by telling genai-prices which API wrote it."""

from __future__ import annotations

import re
from typing import Any

from genai_prices import Usage, extract_usage

from tokcli.tools.chat.input.conversation import BadConversation
from tokcli.tools.chat.input.log_records import USAGES
from tokcli.tools.chat.input.parts import Part, as_list, as_object, label, without

SEPARATE_STEP = "separately billed step"

_MAX_FIGURE = 10**15
# A key of the usage, and the provider and API that write it. The first that is there counts.
_SHAPES = {
    "prompt_tokens": ("openai", "chat"),
    "promptTokenCount": ("google", "default"),
    "totalTokenCount": ("google", "default"),
    "inputTokens": ("aws", "default"),
    "cache_read_input_tokens": ("anthropic", "default"),
    "cache_creation_input_tokens": ("anthropic", "default"),
    "server_tool_use": ("anthropic", "default"),
    "input_tokens": ("openai", "responses"),
}
_CACHE_DETAILS = {
    "cache_read_input_tokens": "cached_tokens",
    "cache_creation_input_tokens": "cache_write_tokens",
}
# What reports give, and the name of each in genai-prices. Input includes what the cache read and
# wrote, and output includes reasoning.
_REPORTED = {
    "input_tokens": "input_tokens",
    "cache_read_tokens": "cache_read_tokens",
    "cache_write_tokens": "cache_write_tokens",
    "output_tokens": "output_tokens",
    "reasoning_tokens": "output_reasoning_tokens",
}


def read_usage(reply: dict[str, Any], provider: str | None) -> Usage:
    """`provider` is that of the model, and may add keys of its own to OpenAI's shape."""
    usage = next((reply[key] for key in USAGES if isinstance(reply.get(key), dict)), None)
    if usage is None:
        raise BadConversation("it records no usage.")
    if "prompt_token_count" in usage:  # as Google's Python SDK dumps it
        usage = _camel_case(usage)
    usage = without(usage)  # the SDKs dump null for every figure that the API left out
    shape = next((shape for key, shape in _SHAPES.items() if key in usage), None)
    if shape is None:
        raise BadConversation("its usage has no count of input tokens.")
    maker, flavor = shape
    if flavor == "chat" and "completion_tokens" not in usage and _is_all_input(usage):
        flavor = "embeddings"
    if flavor == "chat":
        usage = _with_cache_details(usage)
    response = {"usage": usage, "usageMetadata": usage}  # with no model, none is looked up
    if flavor == "chat" and provider not in (None, maker, "anthropic"):
        for own in "chat", "default":
            try:
                return extract_usage(response, provider_id=provider or maker, api_flavor=own).usage
            except ValueError:
                continue
    return extract_usage(response, provider_id=maker, api_flavor=flavor).usage


def token_counts(usage: Usage) -> dict[str, int]:
    if any(value > _MAX_FIGURE for value in vars(usage).values()):
        raise BadConversation("its usage has a figure that no request reaches.")
    return {name: int(vars(usage).get(key, 0)) for name, key in _REPORTED.items()}


def separate_steps(reply: dict[str, Any]) -> tuple[Part, ...]:
    """Anthropic bills an advisor's and a compaction's steps beside the usage's own figures."""
    steps = map(as_object, as_list(as_object(reply.get("usage")).get("iterations")))
    return tuple(
        Part(SEPARATE_STEP, label(str(step.get("type"))), f"iteration {number}")
        for number, step in enumerate(steps, 1)
        if step.get("type") != "message"
    )


def _with_cache_details(usage: dict[str, Any]) -> dict[str, Any]:
    """A gateway such as LiteLLM puts Anthropic's figures of the cache beside OpenAI's keys."""
    given = {own: usage[key] for key, own in _CACHE_DETAILS.items() if usage.get(key)}
    details = without(as_object(usage.get("prompt_tokens_details")))
    return usage | {"prompt_tokens_details": given | details} if given else usage


def _is_all_input(usage: dict[str, Any]) -> bool:
    return bool(usage.get("total_tokens") == usage["prompt_tokens"])


def _camel_case(value: Any, depth: int = 3) -> Any:
    if isinstance(value, list) and depth:
        return [_camel_case(item, depth - 1) for item in value]
    if not (isinstance(value, dict) and depth):
        return value
    return {
        re.sub(r"_(.)", lambda match: match[1].upper(), key): _camel_case(item, depth - 1)
        for key, item in value.items()
    }
