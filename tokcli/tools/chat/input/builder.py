"""Makes the messages and tools that templates read, from the items of any shape."""

from __future__ import annotations

import reprlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tokcli.tools.chat.input import parts
from tokcli.tools.chat.input.parts import Call, Content, Part, Result, Thought
from tokcli.tools.chat.input.shapes import anthropic, gemini, openai
from tokcli.tools.chat.input.values import BadConversation, check_field, check_values, parsed_json

ChatMessage = dict[str, Any]

OPENAI_CHAT, OPENAI_RESPONSES = "openai-chat", "openai-responses"
ANTHROPIC, GEMINI, SHAREGPT, COLUMNS = "anthropic", "gemini", "sharegpt", "columns"

SYSTEM_ROLES, RESULT_ROLES = ("system", "developer"), ("tool", "ipython")
ROLES = (*SYSTEM_ROLES, "user", "assistant", *RESULT_ROLES)
_OTHER_ROLES = {"human": "user", "gpt": "assistant", "chatgpt": "assistant", "model": "assistant"}
_OTHER_ROLES |= {"function": "tool", "observation": "tool", "function_call": "assistant"}
REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")
# Data sets, and Ollama's messages, keep these beside the text.
_MEDIA_KEYS = {
    key + end: key for key in (parts.IMAGE, parts.AUDIO, parts.VIDEO) for end in ("", "s")
}
_SHAREGPT_KEYS = ("weight", "tool_calls", "tool_call_id", *REASONING_KEYS, *_MEDIA_KEYS)
_OUTPUT_FORMATS = (
    *("response_format", "text", "output_config", "output_format"),
    *("response_schema", "response_json_schema"),
)
_FUNCTION_TYPES = (None, "function", "custom")
_PLAIN_KEYS = {"role", "content"}
MAX_MESSAGES = 50_000


def read_tools(tools: Any) -> list[dict[str, Any]]:
    """Tools that are given apart from a request, which must all be functions."""
    functions = []
    for number, tool in _tools(tools):
        if isinstance(tool, Part):
            problem = "has no name" if tool.kind == parts.UNKNOWN else "is the provider's own"
            raise BadConversation(f"tool {number} {problem}. Only functions can be counted.")
        functions.append(tool)
    return functions


def _tools(tools: Any) -> Iterator[tuple[int, dict[str, Any] | Part]]:
    tools = parsed_json(tools) or []
    if isinstance(tools, dict) and gemini.read_tool(tools) is not None:
        tools = [tools]
    if not isinstance(tools, list):
        raise BadConversation('"tools" must be a list of functions.')
    for number, tool in enumerate(tools, 1):
        check_field(f"tool {number}", tool)
        for function in _functions(tool):
            yield number, function


def _functions(tool: Any) -> Iterator[dict[str, Any] | Part]:
    match tool:
        case {"function": {"name": str()}}:
            yield tool
            return
        case dict():
            read = anthropic.read_tool(tool) or openai.read_tool(tool) or gemini.read_tool(tool)
        case _:
            read = None
    for one in [tool] if read is None else read:
        match one:
            case Part():
                yield one
            case {"name": str()} if one.get("type") in _FUNCTION_TYPES or _has_schema(one):
                renamed = {"input_schema": "parameters"}
                kept = (key for key in one if key not in ("type", "cache_control"))
                function = {renamed.get(key, key): one[key] for key in kept}
                yield {"type": "function", "function": function}
            case _:
                yield parts.unknown(one)


def _has_schema(tool: dict[str, Any]) -> bool:
    return "parameters" in tool or "input_schema" in tool


class Builder:
    """Collects the messages, tools and parts of one request.

    A data set's message with no role or no content is a mistake. One in a request that names its
    model is not refused, since the count of a log must go on.
    """

    def __init__(self, shape: str, *, names_model: bool) -> None:
        self._is_strict = not names_model and shape != OPENAI_RESPONSES
        self.messages: list[ChatMessage] = []
        self.names: list[str] = []
        self.items: list[int | None] = []
        self.tools: list[dict[str, Any]] = []
        self.parts: list[Part] = []
        self._shape = shape
        self._name = "the request"
        self._index: int | None = None
        self._loaded: list[dict[str, Any]] = []
        self._reasoning: list[str] = []  # of an item of its own, which the reply will follow

    def add(self, item: Any, index: int | None) -> None:
        self._name = "the system prompt" if index is None else f"message {index + 1}"
        self._index = index
        try:
            check_values(item)
            self._item(item)
        except BadConversation as error:
            raise BadConversation(f"{self._name} {error}") from None
        if len(self.messages) > MAX_MESSAGES:
            raise BadConversation(f"there are over {MAX_MESSAGES:,} messages, which is the limit.")

    def add_tools(self, tools: Any) -> None:
        for number, tool in _tools(tools):
            if isinstance(tool, Part):
                self.parts.append(replace(tool, where=f"tool {number}"))
            else:
                self.tools.append(tool)

    def add_fields(self, request: dict[str, Any], settings: dict[str, Any]) -> None:
        for key in _OUTPUT_FORMATS:
            check_field(f'"{key}"', settings.get(key))
        if self._shape == GEMINI:
            self.parts += gemini.request_parts(settings)
        elif self._shape != COLUMNS:
            self.parts += (*openai.request_parts(request), *anthropic.request_parts(request))
            if parts.as_object(request.get("toolConfig")).get("tools"):  # Bedrock's Converse
                self.parts.append(Part(parts.UNKNOWN, "toolConfig"))
        if beside := list(_media_beside(request)):
            kinds = {part.kind for part in self.parts}
            self.parts += (part for part in beside if part.kind not in kinds)

    def finish(self) -> None:
        self._end_reasoning()
        if not self.messages:
            self._append({"role": "user", "content": ""})
        named = {tool["function"]["name"]: tool for tool in self.tools}
        for function in self._loaded:
            if function["name"] not in named:
                tool = {"type": "function", "function": function | {"defer_loading": True}}
                self.tools.append(named.setdefault(function["name"], tool))

    def _item(self, item: Any) -> None:
        if self._shape == GEMINI and not (isinstance(item, dict) and "content" in item):
            role, content = gemini.read_item(item)
            self._split({"role": _role(role)}, content)
        elif not isinstance(item, dict):
            raise BadConversation('must be an object, such as {"role": "user", "content": "Hi"}.')
        elif "type" in item and (read := openai.read_item(item)):
            self._typed_item(*read)
        elif "role" in item or "from" in item:
            self._message(_with_a_role(item))
        elif self._is_strict and "type" not in item and not openai.read_item(item):
            raise BadConversation('has no "role".')
        else:
            self._typed_item(*openai.read_item(item) or ("user", [parts.unknown(item)]))

    def _typed_item(self, role: str, content: list[Content]) -> None:
        if not all(isinstance(one, Part | Thought) for one in content):
            self._split({"role": role}, content)
            return
        for one in content:
            if isinstance(one, Thought):
                self._reasoning.append(one.text)
            elif isinstance(one, Part):
                self._part(one)

    def _message(self, given: ChatMessage) -> None:
        message = {key: value for key, value in given.items() if value is not None}
        if "role" not in message:
            raise BadConversation('has no "role".')
        message["role"] = _role(message["role"])
        content = message.get("content")
        if not isinstance(content, str | list | None):
            raise BadConversation('must have a string or a list of parts as its "content".')
        beside = self._beside_content(message) if message.keys() != _PLAIN_KEYS else []
        if isinstance(content, list):
            self._split(message, [*content, *beside])
            return
        for one in beside:
            if isinstance(one, Part):
                self._part(one)
            else:
                message["content"] = message.get("content", "") + one
        if "content" not in message and not message.get("tool_calls"):
            has_other = beside or any(key in message for key in REASONING_KEYS)
            # OpenAI's types let only these two roles have none.
            may_be_empty = given["role"] == "function" or (
                given["role"] == "assistant" and not self._is_strict
            )
            if not (has_other or may_be_empty):
                raise BadConversation('has no "content".')
            message["content"] = ""
        self._append(message)

    def _beside_content(self, message: ChatMessage) -> list[str | Part]:
        """Settles the tool calls, and gives what other fields add to the content."""
        beside: list[str | Part] = [*_media_beside(message)]
        if isinstance(message.get("refusal"), str):
            beside.append(message.pop("refusal"))
        if isinstance(message.get("audio"), dict):  # an earlier spoken reply
            beside.append(Part(parts.AUDIO, "audio"))
        if "parts" in message and "content" not in message:  # Gemini's, among another shape's
            beside.append(Part(parts.UNKNOWN, "parts"))
        if not isinstance(message.get("tool_calls", []), list):
            raise BadConversation('must have a list as its "tool_calls".')
        if "function_call" in message:
            older = message.pop("function_call")
            message["tool_calls"] = [older, *message.get("tool_calls", [])]
        if "tool_calls" in message:
            calls = list(map(_tool_call, message["tool_calls"]))
            beside += (call for call in calls if isinstance(call, Part))
            message["tool_calls"] = [call for call in calls if not isinstance(call, Part)]
        return beside

    def _split(self, message: ChatMessage, given: list[Any]) -> None:
        """Tool results inside a message become messages of their own.

        A user's come before the rest of it. Those of a server's tools stay in the reply's order.
        """
        is_reply, count = message["role"] == "assistant", len(self.messages)
        rest: list[Content] = []
        for one in _read_parts(given):
            if not isinstance(one, Result):
                rest.append(one)
                continue
            if is_reply and rest:
                self._join(message, rest)
                message, rest = {"role": "assistant"}, []
            self._result(one)
        only_loads = all(isinstance(one, Part) and one.kind == parts.LOADED_TOOL for one in rest)
        if rest and only_loads and message["role"] != "tool":
            self._typed_item(message["role"], rest)
        elif rest or len(self.messages) == count:
            self._join(message, rest)

    def _result(self, result: Result) -> None:
        fields = {"role": "tool", "tool_call_id": result.id, "name": result.name}
        content = result.content
        self._message(fields | {"content": [content] if isinstance(content, dict) else content})

    def _join(self, message: ChatMessage, content: list[Content]) -> None:
        texts, thoughts, calls = [], [], []
        for one in content:
            if isinstance(one, str):
                texts.append({"type": "text", "text": one})
            elif isinstance(one, Thought):
                thoughts.append(one.text)
            elif isinstance(one, Call):
                calls.append(_function_call(one))
            elif isinstance(one, Part):
                self._part(one)
        message = dict(message)
        if texts or not calls or "content" in message or self._shape != OPENAI_RESPONSES:
            message["content"] = texts or ""
        if thoughts:
            message["reasoning_content"] = "".join(thoughts)
        if calls:
            message["tool_calls"] = [*message.get("tool_calls", []), *calls]
        self._append(message)

    def _part(self, part: Part) -> None:
        if part.tool is None:
            self.parts.append(replace(part, where=self._name, message=len(self.messages)))
            return
        for tool in _functions(part.tool):
            if not isinstance(tool, Part):
                self._loaded.append(tool["function"])
                tool = Part(parts.LOADED_TOOL, tool["function"]["name"])
            self._part(tool)

    def _append(self, message: ChatMessage) -> None:
        if self._reasoning and message["role"] == "assistant":
            message = {"reasoning_content": "\n\n".join(self._reasoning), **message}
            self._reasoning = []
        self._end_reasoning()
        # Templates read a model's reasoning under either name.
        if (
            thought := next((message[k] for k in REASONING_KEYS if k in message), None)
        ) is not None:
            message = {"thinking": thought, **message, "reasoning_content": thought}
        self.messages.append(message)
        self.names.append(self._name)
        self.items.append(self._index)

    def _end_reasoning(self) -> None:
        """Reasoning that no reply follows is a reply of its own."""
        if self._reasoning:
            self._append({"role": "assistant", "content": ""})


def _role(role: Any) -> str:
    if not isinstance(role, str) or (known := _OTHER_ROLES.get(role, role)) not in ROLES:
        raise BadConversation(
            f"has the role {reprlib.repr(role)}. Use system, user, assistant or tool."
        )
    return known


def _with_a_role(given: ChatMessage) -> ChatMessage:
    """ShareGPT's message in OpenAI's words. Some data sets give it OpenAI's other keys too."""
    if "role" in given:
        return given
    others = {key: given[key] for key in _SHAREGPT_KEYS if key in given}
    if given["from"] == "function_call" and "value" in given:
        calls = parsed_json(given["value"])
        calls = calls if type(calls) is list else [calls]
        return {"role": "assistant", **others, "tool_calls": calls}
    return {"role": given["from"], "content": given.get("value"), **others}


def _media_beside(fields: dict[str, Any]) -> Iterator[Part]:
    for key, kind in _MEDIA_KEYS.items():
        if isinstance(value := fields.get(key), str | list) and value:
            yield Part(kind, key)


def _read_parts(given: list[Any]) -> Iterator[Content]:
    for part in given:
        match part:
            case str() | Thought() | Call() | Result() | Part():
                yield part
            case {"text": str(text)} if part.get("type", "text") in openai.TEXT_PARTS:
                yield text
            case dict() if part.get("type") not in openai.TEXT_PARTS:
                read = anthropic.read_part(part)
                read = openai.read_part(part) if read is None else read
                yield from [parts.unknown(part)] if read is None else _read_parts(read)
            case _:
                raise BadConversation('has a part that is not {"type": "text", "text": "…"}.')


def _tool_call(call: Any) -> dict[str, Any] | Part:
    match call:
        case {"function": {"name": str()} as function}:
            return {**call, "function": function | {"arguments": _arguments(function)}}
        case {"custom": dict(custom)}:
            arguments = {"input": custom.get("input")}
            return _function_call(Call(custom.get("name"), arguments, call.get("id")))
        case {"type": str(type)} if type != "function" and "name" not in call:
            return parts.unknown(call)
    fields = parts.as_object(call)
    return _function_call(Call(fields.get("name"), fields.get("arguments"), fields.get("id")))


def _function_call(call: Call) -> dict[str, Any]:
    if not isinstance(call.name, str):
        raise BadConversation("has a tool call with no function name.")
    function = {"name": call.name, "arguments": _arguments({"arguments": call.arguments})}
    return ({"id": call.id} if call.id else {}) | {"type": "function", "function": function}


def _arguments(function: dict[str, Any]) -> Any:
    """APIs write the arguments of a call that has none as "", "null" or null."""
    arguments = function.get("arguments")
    is_empty = isinstance(arguments, str) and arguments.strip() in ("", "null")
    return {} if arguments is None or is_empty else arguments
