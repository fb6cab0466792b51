"""Turns the records of fine-tuning data sets, such as Alpaca's, into requests."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from tokcli.engine.errors import Message, Option
from tokcli.tools.chat.input.values import BadConversation

_CONVERSATIONS = ("messages", "conversations", "conversation", "contents")
_STANDARD_COLUMNS = (("instruction", "output"), ("prompt", "completion"))  # Alpaca's and TRL's
_PROMPTS = ("instruction", "prompt", "question", "query", "problem")
_CONTEXTS = ("input", "context")
_REPLIES = ("output", "completion", "response", "answer", "solution")
_SYSTEM_PROMPTS = ("system", "system_prompt")
_PREFERENCES = ("chosen", "rejected")
_CARRIED = ("tools", "chat_template_kwargs")


def is_record(value: dict[str, Any]) -> bool:
    """Whether the prompt and the reply are columns, with no list that holds them both."""
    if any(value.get(key) is not None for key in _CONVERSATIONS) or "role" in value:
        return False
    value = _in_lower_case(value)
    if _is_preference(value):
        return True
    if isinstance(value.get("input"), list):  # a request to the Responses API
        return False
    if any(isinstance(value.get(key), str | list) for key in _PROMPTS):
        return True
    return isinstance(value.get("input"), str) and isinstance(value.get("output"), str)


def record_request(record: dict[str, Any]) -> dict[str, Any]:
    """A record as a request with `messages`.

    >>> record_request({"instruction": "Add.", "input": "2, 3", "output": "5"})["messages"]
    [{'role': 'user', 'content': 'Add.\\n\\n2, 3'}, {'role': 'assistant', 'content': '5'}]
    """
    record = _in_lower_case(record)
    if _is_preference(record):
        raise BadConversation(
            Message(
                "this is a preference record, which holds two conversations. Choose one with {}.",
                Option("field", "chosen"),
            )
        )
    given = {key: _cell(key, value) for key, value in record.items() if value is not None}
    prompt, reply = _columns(given)
    messages = [*_history(given.get("history", [])), *_prompt(given, prompt)]
    if reply is not None:
        messages += _turns(given, reply, "assistant")
    elif missing := [key for key in _REPLIES if key in record]:
        raise BadConversation(f'"{missing[0]}" is null, so there is no reply.')
    request = {key: given[key] for key in _CARRIED if key in given}
    system = next((given[key] for key in _SYSTEM_PROMPTS if given.get(key)), None)
    return request | ({"system": system} if system else {}) | {"messages": messages}


def with_chosen_reply(record: Any, field: str) -> dict[str, Any] | None:
    """A preference record with `field` as its reply, or None if that is a whole conversation.

    >>> with_chosen_reply({"prompt": "2 + 3?", "chosen": "5", "rejected": "6"}, "rejected")
    {'prompt': '2 + 3?', 'completion': '6'}
    """
    if not (isinstance(record, dict) and field in _PREFERENCES and field in record):
        return None
    reply = _cell(field, record[field])
    first = reply[0] if isinstance(reply, list) and reply else reply
    if not (isinstance(first, str) or _is_reply(first)):
        return None
    left_out = (*_PREFERENCES, *_REPLIES, *_CONVERSATIONS)
    rest = {key: value for key, value in record.items() if key not in left_out}
    if earlier := next(filter(None, map(record.get, _CONVERSATIONS)), None):
        rest["prompt"] = earlier
    return rest | {"completion": reply} if is_record(rest) else None


def _in_lower_case(record: dict[str, Any]) -> dict[str, Any]:
    """A column's name matches in any letter case, and one in lower case comes first."""
    return {key.lower(): value for key, value in record.items()} | record


def _cell(key: str, value: Any) -> Any:
    """A CSV holds a list as a string of JSON. Any other JSON is the text of a prompt or a reply."""
    if isinstance(value, str) and value.startswith("["):
        with suppress(ValueError, RecursionError):
            parsed = json.loads(value)
            match parsed:
                case [{"role": str(), "content": _} | {"from": str(), "value": _}, *_]:
                    return parsed
            return parsed if key == "history" else value
    return value


def _is_preference(record: dict[str, Any]) -> bool:
    return all(record.get(key) is not None for key in _PREFERENCES)


def _columns(record: dict[str, Any]) -> tuple[str, str | None]:
    """The names of the prompt's column and of the reply's, which a prompt alone does not have."""
    for prompt, reply in _STANDARD_COLUMNS:
        if prompt in record and reply in record:
            return prompt, reply
    prompts = [key for key in _PROMPTS if key in record] or ["input"]
    replies = [key for key in _REPLIES if key in record]
    for what, keys in (("prompt", prompts), ("reply", replies)):
        if len(keys) > 1:
            raise BadConversation(
                f'the {what} could be "{keys[0]}" or "{keys[1]}". '
                'Name the two columns to use "prompt" and "completion".'
            )
    if not replies and prompts[0] not in ("instruction", "prompt"):
        raise BadConversation(
            f'there is a "{prompts[0]}" and no reply. Name its column "completion".'
        )
    return prompts[0], replies[0] if replies else None


def _prompt(record: dict[str, Any], column: str) -> list[Any]:
    if not isinstance(record[column], str):
        # Only the completion carries loss, as in TRL.
        turns = _turns(record, column, "user")
        return [turn | {"weight": 0} if _is_reply(turn) else turn for turn in turns]
    contexts = [key for key in _CONTEXTS if key != column and key in record]
    texts = (_text(record, key) for key in (column, *contexts))
    return [{"role": "user", "content": "\n\n".join(filter(None, texts))}]


def _is_reply(message: Any) -> bool:
    role = message.get("role", message.get("from")) if isinstance(message, dict) else None
    return role in ("assistant", "model", "gpt", "chatgpt", "function_call")


def _turns(record: dict[str, Any], column: str, role: str) -> list[Any]:
    match record[column]:
        case [dict(), *_] as messages:
            return list(messages)
        case {"role": _} | {"from": _} as message:
            return [message]
    return [{"role": role, "content": _text(record, column)}]


def _text(record: dict[str, Any], column: str) -> str:
    value = record[column]
    if type(value) not in (str, int, float):  # the answer to a sum may be a number
        raise BadConversation(f'"{column}" must be a string, or a list of messages.')
    return str(value)


def _history(pairs: Any) -> list[dict[str, Any]]:
    """LLaMA-Factory's earlier turns. It trains on their replies too."""
    messages = []
    for pair in pairs if isinstance(pairs, list) else filter(None, [pairs]):
        match pair:
            case [str(user), str(reply)]:
                messages.append({"role": "user", "content": user})
                messages.append({"role": "assistant", "content": reply})
            case _:
                raise BadConversation(
                    '"history" must be a list of pairs, such as [["Hi", "Hello."]].'
                )
    return messages
