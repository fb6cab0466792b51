"""What Google puts in the prompt."""

from __future__ import annotations

from typing import Any

from tokcli.tools.chat.estimates.schemas import compact_json
from tokcli.tools.chat.estimates.tally import OUTPUT_SCHEMA, TOOLS, Row, Tally
from tokcli.tools.chat.input import parts
from tokcli.tools.chat.input.conversation import parsed_json, text_of
from tokcli.tools.chat.input.parts import as_list, as_object, as_text

_SHOWN = ("name", "description", "type", "required", "enum", "format", "nullable")
_MAP_VALUES = ("additionalProperties", "additional_properties")  # a schema, or else true or false
_NESTED = ("parameters", "response", "items", "anyOf", "any_of", "oneOf", "allOf", *_MAP_VALUES)
_NOT_SHOWN = ("title", "strict", "$schema")
_REPEATS = 4  # a schema that holds itself is written out several levels deep
_EMPTY_SIGNATURE = 100  # characters, for a signature that holds no thought


def add_request(tally: Tally) -> None:
    for tool in tally.conversation.tools:
        _add_function(tally, tally.extra(TOOLS), tool["function"])
    if format := tally.output_schema():
        is_json_schema = "response_schema" not in tally.settings
        feature = "output_schema" if is_json_schema else "openapi_output_schema"
        tally.extra(OUTPUT_SCHEMA).content[feature] += tally.count(compact_json(format["schema"]))

    for index, message, row in tally.messages():
        row.overhead["message"] += 1
        if message["role"] == "tool":
            row.overhead["result"] += 1
            _add_value(tally, row, message.get("name", ""), parsed_json(text_of(message)))
        else:
            tally.text(row, text_of(message))
        if "reasoning_content" in message and tally.bills_reasoning(index):
            row.content["thought_summary"] += tally.count(as_text(message["reasoning_content"]))
        for call in message.get("tool_calls", ()):
            row.overhead["call"] += 1
            function = call["function"]
            _add_value(tally, row, function["name"], parsed_json(function["arguments"]))
    for part, row in tally.parts():
        if part.kind != parts.SIGNATURE:
            tally.part(part, row)
        elif tally.bills_reasoning(part.message):
            row.content["signature"] += max(0, len(part.data or "") - _EMPTY_SIGNATURE)


def _add_function(tally: Tally, row: Row, function: dict[str, Any]) -> None:
    """Its names and values are text, and each keyword has a fixed cost."""
    row.overhead["function"] += 1
    words: list[str] = []
    parameters = tally.inliner.inlined(function.get("parameters"), _REPEATS)
    pending = [function | {"parameters": parameters}]
    while pending:
        for key, value in as_object(pending.pop()).items():
            if key in _NOT_SHOWN or (key in _MAP_VALUES and not as_object(value)):
                continue
            if value in (None, "", {}, []):
                row.overhead["empty_keyword"] += 1
                continue
            if key == "properties":
                words += as_object(value)
                pending += as_object(value).values()
            elif key in _NESTED:
                pending += as_list(value)
            elif key in _SHOWN:
                words += map(as_text, as_list(value))
            else:
                row.content["constraint"] += tally.count(f"{key}:{compact_json(value)}")
                continue
            row.overhead["keyword"] += 1
    tally.text(row, " ".join(words))


def _add_value(tally: Tally, row: Row, name: Any, value: Any) -> None:
    """Arguments and results are not shown as JSON: their strings have no quotes or escapes."""
    words, pending = [as_text(name)], [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            words += item
            pending += item.values()
        elif isinstance(item, list):
            pending += item
        else:
            words.append(as_text(item))
    row.overhead["value"] += len(words) - 1
    tally.text(row, " ".join(words))
