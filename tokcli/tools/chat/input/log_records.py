"""Finds the request in a record of a log or a batch file, with its model and its recorded usage."""

from __future__ import annotations

import json
import re
from itertools import chain
from typing import Any, NamedTuple
from urllib.parse import unquote

from tokcli.tools.chat.input.parts import as_object
from tokcli.tools.chat.input.values import BadConversation, check_field

LISTS = ("messages", "conversations", "conversation", "contents", "input")
ENVELOPES = (
    *("request", "body", "params", "request_body", "requestBody", "payload", "kwargs", "json"),
    *("input", "inputBodyJson", "modelInput", "generateContentRequest"),
)
_REPLIES = (
    *("response", "body", "response_body", "responseBody", "result", "message", "output"),
    *("outputBodyJson", "modelOutput"),
)
USAGES = ("usage", "usageMetadata", "usage_metadata")
_MODELS = ("model", "modelId", "model_id", "model_name", "modelVersion", "model_version")
_URLS = ("url", "uri", "path", "endpoint")
# Gemini and Vertex, Bedrock, and Azure.
_MODEL_IN_URL = re.compile(r"/models/([^/:?]+)|/model/([^/?]+)|/deployments/([^/?]+)")
_MAX_DEPTH = 4
_MAX_MODEL_CHARS = 2048  # Bedrock's limit for a model's ARN
_TIER_KEYS = {"service_tier": ("service_tier", "serviceTier"), "speed": ("speed",)}
_PRICED_TIERS = ("flex", "priority", "fast", "ultrafast")

Tier = tuple[tuple[str, str], ...]  # such as (("service_tier", "priority"),), or () if standard


class LogRecord(NamedTuple):
    request: dict[str, Any]
    path: tuple[str, ...]  # the keys that lead to the request
    model: str | None
    # The response, cut down to its usage and model under the provider's own keys.
    usage: dict[str, Any] | None
    tier: Tier


def unwrap(record: dict[str, Any]) -> LogRecord:
    """A record that wraps no request is taken for one.

    >>> url = "/v1/models/gemini-2.5-pro:generateContent"
    >>> unwrap({"url": url, "body": '{"contents": "Hi"}'})[:3]
    ({'contents': 'Hi'}, ('body',), 'gemini-2.5-pro')
    """
    steps = _steps(record, _MAX_DEPTH) or []
    layers = [*(layer for _, layer in reversed(steps)), record]
    reply = next(filter(None, (_reply(layer, _MAX_DEPTH) for layer in layers)), None)
    # A URL comes last, since in Azure it has only the name that the user gave a deployment.
    names = chain(map(_model, (*layers, reply or {})), map(_model_in_url, layers))
    usage = None
    if reply is not None:
        usage = {key: reply[key] for key in (*USAGES, *_MODELS) if reply.get(key) is not None}
    if model := next(filter(None, names), None):
        check_field("the model", model)
        if len(model) > _MAX_MODEL_CHARS:
            raise BadConversation(f"the model's name is over {_MAX_MODEL_CHARS:,} characters.")
    path = tuple(key for key, _ in steps)
    return LogRecord(layers[0], path, model, usage, _tier(layers[0], reply or {}))


def _tier(request: dict[str, Any], reply: dict[str, Any]) -> Tier:
    """The response comes first, since a request may be served by another tier than it asked for."""
    usages = (as_object(reply.get(key)) for key in USAGES)
    holders = *usages, reply, request
    named = {
        name: next((one[key] for one in holders for key in spellings if one.get(key)), None)
        for name, spellings in _TIER_KEYS.items()
    }
    return tuple((key, value) for key, value in named.items() if value in _PRICED_TIERS)


def _steps(layer: dict[str, Any], depth: int) -> list[tuple[str, dict[str, Any]]] | None:
    """Each key on the way to the request and what it holds, or None if there is no request."""
    if any(isinstance(layer.get(key), list) for key in LISTS):
        return []
    for key in ENVELOPES if depth else ():
        # The `input` of Responses is the user's text, even if that is JSON.
        inner = layer.get(key) if key == "input" else _parsed(layer.get(key))
        if isinstance(inner, dict) and (steps := _steps(inner, depth - 1)) is not None:
            return [(key, inner), *steps]
    return [] if any(layer.get(key) is not None for key in (*LISTS, "prompt")) else None


def _reply(layer: dict[str, Any], depth: int) -> dict[str, Any] | None:
    """The object that holds the usage."""
    if any(isinstance(layer.get(key), dict) for key in USAGES):
        return layer
    for key in _REPLIES if depth else ():
        inner = layer.get(key)
        if isinstance(inner, str) and "usage" in inner:
            inner = _parsed(inner)
        if isinstance(inner, dict) and (reply := _reply(inner, depth - 1)):
            return reply
    return None


def _model(layer: dict[str, Any]) -> str | None:
    for key in _MODELS:
        if isinstance(name := layer.get(key), str) and name.strip():
            return name.strip()
    return None


def _model_in_url(layer: dict[str, Any]) -> str | None:
    for key in _URLS:
        if isinstance(url := layer.get(key), str) and (found := _MODEL_IN_URL.search(url)):
            return unquote(found[found.lastindex or 0])
    return None


def _parsed(value: Any) -> Any:
    if not (isinstance(value, str) and value.lstrip().startswith("{")):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        return value
