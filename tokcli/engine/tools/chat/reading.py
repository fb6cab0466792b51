"""Finds the conversations in files: one JSON value, an array of them, or JSON Lines."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from tokcli.engine.errors import TokcliError
from tokcli.engine.observer import Observer
from tokcli.engine.streams.blocks import Place
from tokcli.engine.streams.chunks import BadInput
from tokcli.engine.streams.documents import Documents
from tokcli.engine.streams.inputs import Inputs
from tokcli.engine.streams.sources import JSON_LINES, Source, find_sources, total_size
from tokcli.engine.tools.chat.conversation import (
    BadConversation,
    Conversation,
    holds_many,
    read_conversation,
)
from tokcli.engine.tools.chat.prompts import read_prompt

Result = TypeVar("Result")
Entry = tuple[Place, Callable[[], Conversation]]

_NOT_SPACE = re.compile(r"[^ \t\r\n]")
_NEXT_VALUE = re.compile(r"\n(?=[\[{])")
_DECODER = json.JSONDecoder()


def conversation_sources(inputs: Inputs, observer: Observer) -> list[Source]:
    """Without the advice to add --field: here a whole record is what is wanted."""
    sources = find_sources(inputs.replace(lines=False, field="messages"), observer)
    for source in sources:
        source.field = None
    return sources


@dataclass
class Reader:
    """Faults are raised, skipped or told to `on_fault`, just as `Documents` does."""

    inputs: Inputs
    observer: Observer
    prompt_format: str | None = None  # the built-in format, if the input is rendered text
    tools: list[dict[str, Any]] = field(default_factory=list)  # for those that have none
    on_fault: Callable[[Source, BadInput], None] | None = None
    skipped: list[str] = field(default_factory=list)

    def map(
        self, sources: list[Source], work: Callable[[Conversation], Result]
    ) -> Iterator[tuple[Place, Result]]:
        self.observer.begin("Rendering", total_size(sources), "B")
        for source in sources:
            try:
                yield from self._of_source(source, work)
            except BadInput as fault:
                if self.on_fault is None:
                    raise
                self.on_fault(source, fault)
        self.observer.end()
        if self.skipped:
            what = f"{len(self.skipped):,} bad conversation{'s' * (len(self.skipped) > 1)}"
            self.observer.warning(f"Skipped {what}. The first: {self.skipped[0]}")

    def _of_source(
        self, source: Source, work: Callable[[Conversation], Result]
    ) -> Iterator[tuple[Place, Result]]:
        for place, read in self._entries(source):
            try:
                conversation = read()
                result = work(replace(conversation, tools=conversation.tools or self.tools))
            except BadConversation as fault:
                if not self.inputs.skip_bad:
                    raise BadInput(f"{place}: {fault}") from None
                self.skipped.append(f"{place}: {fault}")
            else:
                yield place, result

    def _entries(self, source: Source) -> Iterator[Entry]:
        by_line = self.inputs.lines or source.extension in JSON_LINES
        inputs = self.inputs.replace(lines=by_line and not self.prompt_format)
        documents = Documents(inputs, sources=[source], threads=1, observer=self.observer)
        for block in documents.blocks(None):
            for index, data in enumerate(block.texts()):
                place, text = block.place(index), data.decode()
                if self.prompt_format:
                    yield place, partial(read_prompt, text, self.prompt_format)
                elif not by_line:
                    yield from _values(place, text)
                elif text.strip():
                    yield place, partial(_read_line, text)
            self.observer.advance(block.progress)


def _read_line(line: str) -> Conversation:
    try:
        return read_conversation(json.loads(line))
    except (ValueError, RecursionError) as error:
        raise _not_json(error, "column") from None


def _values(place: Place, text: str) -> Iterator[Entry]:
    """The conversations of a whole file, which may hold one JSON value after another."""

    def after_space(at: int) -> int:
        return found.start() if (found := _NOT_SPACE.search(text, at)) else len(text)

    at, line, seen = after_space(0), 1, 0
    while at < len(text):
        line, start = line + text.count("\n", seen, at), at
        here = Place(place.source, "line", line, 0)
        try:
            value, end = _DECODER.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            yield here if seen or line > 1 else place, partial(_refuse, error)
            if (following := _NEXT_VALUE.search(text, at)) is None:
                return
            at, seen = following.end(), start
            continue
        at, seen = after_space(end), start
        if holds_many(value):
            for number, each in enumerate(value, 1):
                yield (
                    Place(place.source, "conversation", number, 0),
                    partial(read_conversation, each),
                )
        else:
            alone = at == len(text) and start == after_space(0)
            yield place if alone else here, partial(read_conversation, value)


def _refuse(error: Exception) -> Conversation:
    raise _not_json(error, "line")


def _not_json(error: Exception, unit: str) -> BadConversation:
    reason = "it is nested too deeply, or holds an endless number"
    if isinstance(error, json.JSONDecodeError):
        line = f"line {error.lineno}, " if unit == "line" else ""
        reason = f"{error.msg.removesuffix(' at')} at {line}column {error.colno}"
    return BadConversation(
        f"this is not JSON ({reason}).\n"
        'A conversation is like {"messages": [{"role": "user", "content": "Hi"}]}.'
    )


def read_json_file(path: str) -> Any:
    try:
        with open(path, "rb") as file:
            return json.load(file)
    except (ValueError, RecursionError) as error:
        raise TokcliError(f"{path} is not JSON: {error}.") from None
