"""What OpenAI puts in the prompt."""

from __future__ import annotations

from typing import Any

from tokcli.tools.chat.breakdown import GENERATION_PROMPT
from tokcli.tools.chat.estimates.schemas import compact_json, without_keywords
from tokcli.tools.chat.estimates.tally import OUTPUT_SCHEMA, TOOLS, Row, Tally
from tokcli.tools.chat.estimates.typescript import Namespace
from tokcli.tools.chat.input import parts
from tokcli.tools.chat.input.builder import SYSTEM_ROLES
from tokcli.tools.chat.input.conversation import OPENAI_RESPONSES, ChatMessage, text_of
from tokcli.tools.chat.input.parts import as_text


def add_request(tally: Tally) -> None:
    api = "responses" if tally.conversation.shape == OPENAI_RESPONSES else "chat"
    present, deferred = tally.functions()
    has_system = tally.rows[0].role in SYSTEM_ROLES
    if present:
        row = tally.extra(TOOLS)
        row.overhead[f"{api}_tools"] += 1
        _add_functions(tally, row, present)
    if format := tally.output_schema():
        _add_output_schema(tally, format)
    if has_system and tally.extras:
        next(iter(tally.extras.values())).overhead["shared_system"] += 1

    called: dict[str, str] = {}
    for index, message, row in tally.messages():
        if "reasoning_content" in message and tally.bills_reasoning(index):
            tally.text(row, as_text(message["reasoning_content"]))
        _add_message(tally, message, row, called)
        row.overhead[f"{api}_call"] += len(message.get("tool_calls", ()))
    unloaded = dict(deferred)
    waiting = deferred.keys() - {part.type for part, _ in tally.parts()}
    for part, row in tally.parts():
        if part.kind == parts.LOADED_TOOL and part.type in unloaded:
            row.overhead["loaded_tool"] += 1
            _add_functions(tally, row, [unloaded.pop(part.type)])
        elif part.kind != parts.SERVER_TOOL or part.type != "tool_search":
            tally.part(part, row)
        elif waiting or not deferred:  # the search is not offered once every tool is loaded
            row.overhead["tool_search"] += 1
            tally.uncounted.append(part)
    tally.extra(GENERATION_PROMPT).overhead["reply"] += 1


def _add_message(tally: Tally, message: ChatMessage, row: Row, called: dict[str, str]) -> None:
    """`called` gains the name of each call, by its ID, since the result's header repeats it."""
    text, calls = text_of(message), message.get("tool_calls", ())
    tally.text(row, text)
    if message["role"] == "tool":
        row.overhead["message"] += 1
        name = message.get("name") or called.get(str(message.get("tool_call_id")), "")
        row.overhead["header"] += tally.count(f"functions.{name}")
    elif text or not calls:
        row.overhead["message"] += 1
        row.overhead["earlier_reply"] += message["role"] == "assistant"
        if "name" in message:
            row.overhead["name"] += 1
            tally.text(row, str(message["name"]))
    for call in calls:
        function = call["function"]
        called[str(call.get("id"))] = function["name"]
        tally.text(row, f"functions.{function['name']}")
        match function["arguments"]:
            case {"input": str(raw), **others} if not others:  # a custom tool takes plain text
                tally.text(row, raw)
            case arguments:
                tally.text(row, as_text(arguments))
    if len(calls) > 1:
        row.overhead["parallel_call"] += len(calls)


def _add_functions(tally: Tally, row: Row, functions: list[dict[str, Any]]) -> None:
    namespace = Namespace(functions, tally.inliner)
    tally.text(row, namespace.text, "schema")
    row.content["constraint"] += tally.count("".join(namespace.constraints))
    row.overhead["function"] += len(functions)
    row.overhead["no_parameters"] += namespace.text.count("() => any")


def _add_output_schema(tally: Tally, format: dict[str, Any]) -> None:
    row = tally.extra(OUTPUT_SCHEMA)
    row.overhead["output_format"] += 1
    # The decoder enforces these two, and the bills show that the model is not told of them.
    schema = without_keywords(format["schema"], ("required", "additionalProperties"))
    labels = filter(None, (format.get("name"), format.get("description")))
    tally.text(row, "\n".join((*map(str, labels), compact_json(schema))), "output_schema")
