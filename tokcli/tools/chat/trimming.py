"""Drops the oldest turns of a conversation until its prompt fits.

A turn starts at a user's message, and holds all that follows up to the next: replies, reasoning,
tool calls and their results. Each candidate is cut from the request itself and read again, so what
is counted is what the caller gets back.
"""

from __future__ import annotations

import json
from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, count, takewhile
from typing import Any

from tokcli.tools.chat.input import parts
from tokcli.tools.chat.input.builder import RESULT_ROLES, SYSTEM_ROLES
from tokcli.tools.chat.input.conversation import ANTHROPIC, Conversation, read_conversation
from tokcli.tools.chat.input.field import read_record

_INTERPOLATIONS = 4  # before the first bisection


@dataclass(frozen=True)
class Trimmed:
    conversation: Conversation
    turns: int = 0  # that were dropped
    indexes: tuple[int, ...] = ()  # of the dropped items, in the request's list


def trim_oldest(
    conversation: Conversation,
    excess: Callable[[Conversation], int],
    whole_excess: int,
    tools: list[dict[str, Any]],
) -> Trimmed:
    """Drops the fewest turns that make it fit. If nothing fits, only the last turn is left.

    Args:
        excess: Counts the tokens by which a candidate is over the budget.
        whole_excess: That of `conversation`.
        tools: For a request that has none.
    """
    whole = Trimmed(conversation)
    if whole_excess <= 0 or not any(starts := _turn_starts(conversation)):
        return whole
    if conversation.path is None:  # a record such as Alpaca's goes on as its list of messages
        conversation = read_conversation(conversation.request)
    path = conversation.path or ()
    items = _value_at(conversation.record, path)
    always_kept = _always_kept(conversation, items)
    first_droppable = next(index for index in count() if index not in always_kept)
    starts = [0, *(start for start in starts if start > first_droppable)]
    if len(starts) == 1:
        return whole

    def without(turns: int) -> Trimmed:
        dropped = tuple(index for index in range(starts[turns]) if index not in always_kept)
        record = _without_items(conversation.record, path, frozenset(dropped))
        rest = read_record(record, conversation.field_name)
        return Trimmed(replace(rest, tools=rest.tools or tools), turns, dropped)

    lengths = [0, *accumulate(len(str(item)) for item in items)]
    sizes = [lengths[start] for start in starts]
    return without(_search(sizes, lambda turns: excess(without(turns).conversation), whole_excess))


def _search(sizes: list[int], excess: Callable[[int], int], first_excess: int) -> int:
    """The first index whose excess is not positive, or else the last index.

    The excess falls about in step with `sizes`, the characters dropped, so interpolation needs few
    counts. Where that does not hold, every other step is a bisection.

    >>> _search([0, 10, 20, 30, 40], lambda index: 15 - 10 * index, 15)
    2
    """
    low, high = 0, len(sizes) - 1
    over, under = first_excess, excess(high)
    steps = 0
    while under <= 0 and high - low > 1:
        size = sizes[low] + (sizes[high] - sizes[low]) * over / (over - under)
        guess = bisect_left(sizes, size, low + 1, high - 1)
        if (steps := steps + 1) > _INTERPOLATIONS and steps % 2:
            guess = (low + high) // 2
        if (found := excess(guess)) > 0:
            low, over = guess, found
        else:
            high, under = guess, found
    return high


def _turn_starts(conversation: Conversation) -> list[int]:
    """The items that a request may start with: a user's, where no call still awaits its result.

    A user's item that holds results, as Anthropic's and Gemini's do, goes on with the turn before.
    """
    starts: list[int] = []
    asked: dict[str, int] = {}  # each call's ID, and how many starts came before the call
    previous = None
    for message, item in zip(conversation.messages, conversation.items, strict=True):
        if message["role"] == "user" and item is not None and item != previous:
            starts.append(item)
        for call in message.get("tool_calls", ()):
            asked[str(call.get("id"))] = len(starts)
        if message["role"] in RESULT_ROLES:
            del starts[asked.get(str(message.get("tool_call_id")), len(starts)) :]
        previous = item
    return starts


def _always_kept(conversation: Conversation, items: list[Any]) -> frozenset[int]:
    """The items that hold instructions, or that answer calls in the history that a server keeps."""
    pairs = zip(conversation.items, conversation.messages, strict=True)
    roles = [(item, message["role"]) for item, message in pairs if item is not None]
    if conversation.shape == ANTHROPIC:  # its API takes a later system message only after a user's
        return frozenset(item for item, _ in takewhile(lambda one: one[1] in SYSTEM_ROLES, roles))
    kept = {item for item, role in roles if role in SYSTEM_ROLES}
    # An item may declare tools, and give no message.
    listed = enumerate(items)
    kept |= {item for item, one in listed if parts.as_object(one).get("role") in SYSTEM_ROLES}
    if any(part.kind == parts.STORED_HISTORY for part in conversation.parts):
        opening = takewhile(lambda one: one[1] in (*SYSTEM_ROLES, *RESULT_ROLES), roles)
        kept.update(item for item, _ in opening)
    return frozenset(kept)


def _value_at(record: Any, path: Sequence[str | int]) -> Any:
    """A string on the way holds JSON."""
    value = json.loads(record) if isinstance(record, str) else record
    return _value_at(value[path[0]], path[1:]) if path else value


def _without_items(record: Any, path: Sequence[str | int], dropped: Collection[int]) -> Any:
    """A copy without these items of the list at `path`. A string of JSON stays a string.

    >>> _without_items({"id": 7, "body": '{"input": ["a", "b"]}'}, ("body", "input"), {0})
    {'id': 7, 'body': '{"input": ["b"]}'}
    """
    if isinstance(record, str):
        return json.dumps(_without_items(json.loads(record), path, dropped), ensure_ascii=False)
    if not path:
        return [item for index, item in enumerate(record) if index not in dropped]
    copy = record.copy()
    copy[path[0]] = _without_items(record[path[0]], path[1:], dropped)
    return copy
