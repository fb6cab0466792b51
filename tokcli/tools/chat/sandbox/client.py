"""Runs chat templates in a process of their own, within limits on time and memory.

Jinja's sandbox keeps a template from Python's internals, and limits nothing but `range`. One
comparison of nested lists can take hours in C, where no signal handler runs, and one hash can
overflow the stack. Only a process can be stopped whatever it is doing.
"""

from __future__ import annotations

import atexit
import pickle
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import IO, Any, cast

from tokcli.engine.errors import TokcliError
from tokcli.tools.chat.input.conversation import Conversation
from tokcli.tools.chat.sandbox import MAX_TEMPLATE_LENGTH

# Of processor time, so that a busy machine changes nothing.
MAX_SECONDS = 5.0  # for one rendering
_SECONDS_PER_MESSAGE = 0.05  # more for all renderings of a conversation, since a mask takes many
_BATCH = 64

Selection = tuple[
    Sequence[int], bool
]  # the indexes of some messages, and whether a reply is opened


class TemplateFailed(Exception):
    """The template refused these messages, or tripped over them."""


@dataclass(frozen=True)
class Rendering:
    text: str
    origins: str


class Template:
    def __init__(self, source: str, name: str) -> None:
        self.source, self.name = source, name
        if len(source) > MAX_TEMPLATE_LENGTH:
            raise TokcliError(f"{name} is over {MAX_TEMPLATE_LENGTH >> 20} MiB. Is it a template?")
        _worker().run(self, None)


class Renderer:
    """Renders parts of one conversation, within one allowance of time."""

    def __init__(self, template: Template, variables: Mapping[str, Any], messages: int) -> None:
        self._template, self._variables = template, variables
        self._seconds = MAX_SECONDS + _SECONDS_PER_MESSAGE * messages

    def render(self, conversation: Conversation, selection: Selection) -> Rendering:
        result = next(self.render_each(conversation, [selection]))
        if isinstance(result, TemplateFailed):
            raise result
        return result

    def render_each(
        self, conversation: Conversation, selections: Sequence[Selection]
    ) -> Iterator[Rendering | TemplateFailed]:
        """Asks for many at a time, since waking the other process costs more than a rendering."""
        done = 0
        while batch := selections[done : done + _BATCH]:
            if self._seconds <= 0:
                raise _stopped(self._template, "takes too much time over one conversation")
            needed = {index: conversation.messages[index] for shown, _ in batch for index in shown}
            job = needed, conversation.tools, self._variables, batch
            results, seconds = _worker().run(self._template, job)
            self._seconds -= seconds
            done += len(results)
            for one in results:
                yield TemplateFailed(one) if isinstance(one, str) else Rendering(*one)


class _Worker:
    """Our side of `worker.serve`."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker"],  # -P: import no user's file
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._answers = cast(IO[bytes], self._process.stdout)
        self._compiled: dict[str, int] = {}
        atexit.register(self._stop)

    def run(self, template: Template, job: object) -> tuple[Any, float]:
        number = self._compiled.get(template.source, len(self._compiled))
        source = None if template.source in self._compiled else template.source
        try:
            pickle.dump((number, source, job, MAX_SECONDS), self._requests)
            self._requests.flush()
            error, result, spent = pickle.load(self._answers)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._stop()
            # Where there is no such signal, the watchdog exits with 1.
            timed_out = self._process.returncode == -getattr(signal, "SIGPROF", -1)
            reason = (
                f"runs for over {MAX_SECONDS:g} seconds" if timed_out else "crashed the sandbox"
            )
            raise _stopped(template, reason) from None
        except BaseException:  # an answer may be under way
            self._stop()
            raise
        if error:
            raise _stopped(template, error)
        self._compiled[template.source] = number
        return result, spent

    def _stop(self) -> None:
        _worker.cache_clear()
        atexit.unregister(self._stop)
        with suppress(OSError), self._process:
            self._process.kill()


_worker = cache(_Worker)


def _stopped(template: Template, reason: str) -> TokcliError:
    return TokcliError(f"{template.name} {reason}.\nFix it, or choose another with --template.")
