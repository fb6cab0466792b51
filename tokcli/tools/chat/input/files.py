"""Finds the conversations in files: one JSON value, an array of them, or JSON Lines."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import Any, TypeVar

from tokcli.engine.documents.blocks import Location
from tokcli.engine.documents.byte_reader import BadInput
from tokcli.engine.documents.listing import Listing, find_sources
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents
from tokcli.engine.documents.sources import JSON_LINES, Source, total_size
from tokcli.engine.documents.texts import document_fragments
from tokcli.engine.errors import Message
from tokcli.engine.observer import Observer
from tokcli.tools.chat.input.conversation import (
    MAX_CONVERSATION_CHARS,
    BadConversation,
    Conversation,
    is_conversation,
    read_conversation,
    too_long,
)
from tokcli.tools.chat.input.json_stream import JsonValues, not_json
from tokcli.tools.chat.input.parse_prompt import read_prompt

Result = TypeVar("Result")
Entry = tuple[Location, Callable[[], Conversation]]


def conversation_sources(inputs: InputOptions, observer: Observer) -> Listing:
    """Lists the input. Conversations are read whole, so no field of theirs is looked for."""
    return find_sources(inputs.replace(field=None, input_format="text"), observer)


@dataclass
class Reader:
    """Reads conversations. Errors are raised, skipped or given to `on_error`, as in `Documents`."""

    inputs: InputOptions
    observer: Observer
    prompt_format: str | None = None  # the built-in format, if the input is rendered text
    tools: list[dict[str, Any]] = field(default_factory=list)  # for those that have none
    on_error: Callable[[Source, BadInput], None] | None = None
    _skipped: int = 0
    _first_skipped: str = ""

    def map(
        self, sources: list[Source], work: Callable[[Conversation], Result]
    ) -> Iterator[tuple[Location, Result]]:
        self.observer.begin("Rendering", total_size(sources), "B")
        for source in sources:
            try:
                yield from self._of_source(source, work)
            except BadInput as error:
                if self.on_error is None:
                    raise
                self.on_error(source, error)
        self.observer.end()
        if self._skipped:
            what = "conversation" if self._skipped == 1 else "conversations"
            skipped, first = f"{self._skipped:,}", self._first_skipped
            self.observer.warning(Message("Skipped {} bad {}. The first: {}", skipped, what, first))

    def _of_source(
        self, source: Source, work: Callable[[Conversation], Result]
    ) -> Iterator[tuple[Location, Result]]:
        for location, read in self._entries(source):
            try:
                conversation = read()
                result = work(replace(conversation, tools=conversation.tools or self.tools))
            except BadConversation as error:
                problem = Message("{}: {}", location, error)
                if not self.inputs.skip_bad:
                    raise BadInput(problem) from None
                self._skipped += 1
                self._first_skipped = self._first_skipped or problem.first_line()
            else:
                yield location, result

    def _entries(self, source: Source) -> Iterator[Entry]:
        by_line = self.inputs.lines or (source.extension in JSON_LINES and not self.prompt_format)
        inputs = self.inputs.replace(lines=by_line)
        documents = Documents(inputs, sources=[source], threads=1, observer=self.observer)
        for location, fragments in document_fragments(documents):
            if not (by_line or self.prompt_format):
                yield from _values(location, JsonValues(fragments))
            elif (text := _join_limited(fragments)) is None:
                yield location, partial(_refuse, too_long())
            elif text.strip() and self.prompt_format:
                yield location, partial(read_prompt, text, self.prompt_format)
            elif text.strip():
                yield location, partial(_read_line, text)


def _join_limited(fragments: Iterator[str]) -> str | None:
    read, length = [], 0
    for fragment in fragments:
        if (length := length + len(fragment)) > MAX_CONVERSATION_CHARS:
            return None
        read.append(fragment)
    return "".join(read)


def _read_line(line: str) -> Conversation:
    try:
        value = json.loads(line.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise _with_an_example(not_json(error), "Each line must be a whole conversation,") from None
    return read_conversation(value)


def _values(location: Location, values: JsonValues) -> Iterator[Entry]:
    """The conversations of a file, which may hold one JSON value after another."""
    is_first = True
    while opening := values.peek():
        here = Location(location.source, "line", values.line, 0)
        try:
            if opening == "[" and is_conversation(values.first_item()):
                yield from _items(location.source, values)
            else:
                read = partial(read_conversation, values.value())
                yield location if is_first and not values.peek() else here, read
        except BadConversation as error:
            yield (
                location if is_first else here,
                partial(_refuse, _with_an_example(error, "A conversation is")),
            )
            values.skip_bad_value()
        is_first = False


def _items(source: Source, values: JsonValues) -> Iterator[Entry]:
    """The conversations of an array. A syntax error in it cannot be skipped."""
    values.take("[")
    for number in count(1):
        location = Location(source, "conversation", number, 0)
        try:
            yield location, partial(read_conversation, values.value())
            if values.take(",", "]") == "]":
                return
        except BadConversation as error:
            raise BadInput(f"{location}: {error} Mend the array, or use JSON Lines.") from None


def _refuse(error: BadConversation) -> Conversation:
    raise error


def _with_an_example(error: BadConversation, lead: str) -> BadConversation:
    example = '{"messages": [{"role": "user", "content": "Hi"}]}'
    return BadConversation(f"{error}\n{lead} like {example}.")
