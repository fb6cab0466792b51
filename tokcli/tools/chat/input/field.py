"""Finds the conversation in a record: under a field that the user names, or in a string of JSON."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.records.fields import list_fields, matching_fields
from tokcli.engine.errors import Message, Option
from tokcli.tools.chat.input.conversation import (
    BadConversation,
    Conversation,
    is_conversation,
    read_conversation,
)
from tokcli.tools.chat.input.dataset_records import with_chosen_reply
from tokcli.tools.chat.input.json_stream import parse_record
from tokcli.tools.chat.input.parts import as_object
from tokcli.tools.chat.input.plain import read_plain

# A table's cell holds a list or an object as a string of JSON.
_ENCODED = ("messages", "conversations", "conversation")
# What still applies when it lies beside the field. Any other key might be taken for the messages.
_SIBLINGS = ("tools", "functions", "system", "chat_template_kwargs", "model")


def named_field(inputs: InputOptions) -> str | None:
    """The field that the user named, and not the "text" that `input_format` alone implies."""
    return None if inputs.field == "text" and inputs.input_format != "auto" else inputs.field


def read_record(record: Any, field: str | None) -> Conversation:
    """`field` is a key, or a dotted path such as `log.0.turns`."""
    if field and (preferred := with_chosen_reply(record, field)):
        return replace(read_conversation(preferred), record=record)
    if field is None and (plain := read_plain(record)):
        return plain
    request, steps = record, _steps(record, field or "")
    siblings: dict[str, Any] = {}
    for key in steps:
        if isinstance(request, dict):
            siblings |= {k: request[k] for k in _SIBLINGS if k != key and request.get(k)}
        request = _decoded(request[key], key)
    is_list = isinstance(request, list)
    if steps:
        if not (is_list or isinstance(request, dict)):
            raise BadConversation(f'the field "{field}" must hold a list of messages.')
        if is_list and request and is_conversation(request[0]):
            raise BadConversation(
                f'the field "{field}" holds {len(request):,} conversations, and a line or a row '
                "may hold only one. Give each its own, or save this record as a .json file."
            )
        request = siblings | ({"messages": request} if is_list else request)
    for key in _ENCODED if isinstance(request, dict) else ():
        if isinstance(text := request.get(key), str) and text.lstrip().startswith(("[", "{")):
            request = request | {key: _decoded(text, key)}
    conversation = read_plain(request) or read_conversation(request)
    if request is record:
        return conversation
    inner = () if is_list else conversation.path
    path = None if inner is None else (*steps, *inner)
    return replace(conversation, record=record, field_name=field, path=path)


def listed_conversations(record: Any, field: str) -> list[Any]:
    """The conversations of a file such as `{"data": [...]}`, or [] if the field holds no such list.

    Each gets the tools and the like that lie beside the list, unless it has its own.
    """
    try:
        listed = field_value(record, field)
    except BadConversation:
        return []
    if not (isinstance(listed, list) and listed and is_conversation(listed[0])):
        return []
    if not (shared := {key: record[key] for key in _SIBLINGS if as_object(record).get(key)}):
        return listed
    return [shared | (one if isinstance(one, dict) else {"messages": one}) for one in listed]


def field_value(record: Any, field: str) -> Any:
    """What the field holds, even if that is no conversation."""
    for key in _steps(record, field):
        record = _decoded(record[key], key)
    return record


def _steps(record: Any, field: str) -> list[Any]:
    """The keys and indexes that lead to the field. A key may itself hold dots."""
    steps, rest = [], field
    while rest:
        names = list(record) if isinstance(record, dict) else []
        first = rest.partition(".")[0]
        key: str | int
        if whole := matching_fields(rest, names):
            key, rest = whole[0], ""
        elif starts := [name for name in names if rest.startswith(f"{name}.")]:
            key, rest = starts[0], rest[len(starts[0]) + 1 :]
        elif isinstance(record, list) and first in map(str, range(len(record))):
            key, rest = int(first), rest[len(first) + 1 :]
        else:
            problem = f'there is no field "{field}". The fields are: {list_fields(names)}.'
            raise BadConversation(Message("{}\nCheck {}.", problem, Option("field")))
        steps.append(key)
        record = _decoded(record[key], key) if rest else None
    return steps


def _decoded(value: Any, key: str | int) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return parse_record(value)
    except BadConversation as error:
        raise BadConversation(f'in the field "{key}", {error}') from None
