"""Runs some work on each conversation of the input, in order, and deals with the bad ones."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from tokcli.engine.documents.blocks import Location
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import warn_of_skipped
from tokcli.engine.documents.sources import BadInput, Source, total_size
from tokcli.engine.errors import Message, counted
from tokcli.engine.observer import Observer
from tokcli.engine.util.threads import MAX_THREADS, ordered_map, thread_count
from tokcli.tools.chat.input.conversation import BadConversation, Conversation
from tokcli.tools.chat.input.field import named_field, read_record
from tokcli.tools.chat.input.json_stream import parse_record
from tokcli.tools.chat.input.parse_prompt import read_prompt
from tokcli.tools.chat.input.records import Item, Records, conversation_sources, with_example

if TYPE_CHECKING:
    from tokcli.tools.chat.workers import Found, Workers

__all__ = ["Reader", "conversation_sources"]

Result = TypeVar("Result")

BATCH_CHARS = 1 << 17
INLINE_SECONDS = 0.4  # of work before workers are started, which takes about as long
MAX_WORKERS = 8  # unless more are asked for: one process reads for them all


@dataclass(frozen=True)
class _Job(Generic[Result]):
    """From a record's text to its result. With `skip_bad`, that may be what is wrong with it."""

    work: Callable[[Conversation], Result]
    field: str | None
    prompt_format: str | None
    tools: list[dict[str, Any]]
    skip_bad: bool

    def __call__(self, text: str | BadConversation | BadInput) -> Result | BadConversation:
        try:
            if not isinstance(text, str):
                raise text
            conversation = self._read(text)
            if self.tools and not conversation.tools:
                conversation = replace(conversation, tools=self.tools)
            return self.work(conversation)
        except BadConversation as error:
            if not self.skip_bad:
                raise
            return error

    def _read(self, text: str) -> Conversation:
        if self.prompt_format:
            return read_prompt(text, self.prompt_format)
        try:
            record = parse_record(text)
        except BadConversation as error:
            raise with_example(error, "Each line must be a whole conversation,") from None
        return read_record(record, None if isinstance(text, Item) else self.field)


@dataclass
class _Batch:
    """Consecutive records. A `BadInput` among the texts is what ended the reading of a source."""

    locations: list[Location] = field(default_factory=list)
    texts: list[str | BadConversation | BadInput] = field(default_factory=list)
    size: int = 0
    progress: int = 0


class _ReadingAhead(Observer):
    """Holds the reader's progress back until its batch is done. Skipped records are told later."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self.batch = _Batch()

    def notice(self, message: str) -> None:
        self._observer.notice(message)

    def advance(self, amount: int) -> None:
        self.batch.progress += amount

    def take(self) -> _Batch:
        batch, self.batch = self.batch, _Batch()
        return batch


@dataclass
class SkipTally:
    """How many bad records were skipped, and what was wrong with the first."""

    count: int = 0
    first: str | None = None

    def add(self, count: int, first: str | None) -> None:
        self.count += count
        self.first = self.first or first


@dataclass
class Reader:
    """Reads conversations. Errors are raised, skipped or given to `on_error`, as in `Documents`.

    With `threads` other than 1, a long job moves to worker processes. Its `work` must then pickle,
    and may change nothing but the `Findings` that it holds.
    """

    inputs: InputOptions
    observer: Observer
    prompt_format: str | None = None  # the built-in format, if the input is rendered text
    tools: list[dict[str, Any]] = field(default_factory=list)  # for those that have none
    on_error: Callable[[Source, BadInput], None] | None = None
    threads: int | None = 1
    _seconds: float = 0.0
    _workers: tuple[_Job[Any], Workers] | None = None
    _bad: SkipTally = field(default_factory=SkipTally)  # conversations
    _unreadable: SkipTally = field(default_factory=SkipTally)  # records and files

    @property
    def skipped(self) -> int:
        return self._bad.count + self._unreadable.count

    @property
    def first_skipped(self) -> str | None:
        return self._bad.first or self._unreadable.first

    def map(
        self, sources: list[Source], work: Callable[[Conversation], Result]
    ) -> Iterator[tuple[Location, Result]]:
        """Each conversation's result, with a progress bar, and a warning of those skipped."""
        self.observer.begin("Rendering", total_size(sources), "B")
        for batch in self.batches(sources, work):
            yield from batch
        self.observer.end()
        self._workers = None
        warn_of_skipped(self.observer, self._unreadable.count, self._unreadable.first)
        if self._bad.count:
            skipped = counted(self._bad.count, "bad conversation")
            self.observer.warning(Message("Skipped {}. The first: {}", skipped, self._bad.first))

    def batches(
        self, sources: Sequence[Source], work: Callable[[Conversation], Result]
    ) -> Iterator[Iterator[tuple[Location, Result]]]:
        """The results, some at a time. Use up each batch before asking for the next."""
        job = _Job(
            work, named_field(self.inputs), self.prompt_format, self.tools, self.inputs.skip_bad
        )
        failed: set[Source] = set()
        workers: Workers | None = None

        def is_inline(_: _Batch) -> bool:
            nonlocal workers
            if self._seconds >= INLINE_SECONDS and self._count > 1:
                workers = self._workers_for(job)
            return workers is None

        def start(batch: _Batch) -> tuple[_Batch, list[Any], Found]:
            return (
                (batch, *workers.run(batch.texts)) if workers and batch.texts else (batch, [], [])
            )

        for batch, done, found in ordered_map(start, self._read(sources), self._count, is_inline):
            if workers:
                workers.report(found)
            yield self._finished(batch, done, job, failed)
            self.observer.advance(batch.progress)

    def stop_workers(self) -> None:
        """Garbage collection would stop them too, but it ignores a Ctrl-C that comes meanwhile."""
        if self._workers:
            self._workers[1].stop()
            self._workers = None

    @property
    def _count(self) -> int:
        return min(thread_count(self.threads), MAX_WORKERS if self.threads is None else MAX_THREADS)

    def _workers_for(self, job: _Job[Any]) -> Workers:
        """They are kept, since a job of many work units calls `batches` for each."""
        from tokcli.tools.chat.workers import Workers  # a short job never needs it

        if self._workers is None or self._workers[0] != job:
            self._workers = job, Workers(job)
        return self._workers[1]

    def _finished(
        self, batch: _Batch, done: list[Any], job: _Job[Result], failed: set[Source]
    ) -> Iterator[tuple[Location, Result]]:
        """Gives the results that a worker has `done`, and works out the others one by one."""
        for index, location in enumerate(batch.locations):
            if location.source in failed:
                continue
            try:
                result = done[index] if index < len(done) else self._timed(job, batch.texts[index])
            except (BadConversation, BadInput) as error:
                if isinstance(error, BadConversation):
                    error = BadInput(Message("{}: {}", location, error))
                if self.on_error is None:
                    raise error from None
                failed.add(location.source)
                self.on_error(location.source, error)
                continue
            if isinstance(result, BadConversation):
                # Naming a line of a range reads all that comes before, so name only the first.
                self._bad.add(
                    1, self._bad.first or Message("{}: {}", location, result).first_line()
                )
            else:
                yield location, result

    def _timed(self, job: _Job[Result], text: Any) -> Result | BadConversation:
        started = time.perf_counter()
        result = job(text)
        self._seconds += time.perf_counter() - started
        return result

    def _read(self, sources: Sequence[Source]) -> Iterator[_Batch]:
        ahead = _ReadingAhead(self.observer)
        for source in sources:
            records = Records(source, self.inputs, ahead, are_prompts=bool(self.prompt_format))
            try:
                for record in records:
                    batch = ahead.batch
                    if record:
                        location, text = record
                        batch.locations.append(location)
                        batch.texts.append(text)
                        batch.size += len(text) if isinstance(text, str) else 100
                    if batch.size >= BATCH_CHARS or (record is None and batch.size):
                        yield ahead.take()
            except BadInput as error:
                ahead.batch.locations.append(Location(source, None, 0, 0))
                ahead.batch.texts.append(error)
            self._unreadable.add(records.documents.skipped, records.documents.first_skipped)
        yield ahead.take()
