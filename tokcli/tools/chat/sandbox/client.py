"""Runs chat templates in a process of their own, within limits on time and memory.

Jinja's sandbox keeps a template from Python's internals, and limits nothing but `range`. One
comparison of nested lists can take hours in C, where no signal handler runs, and one hash can
overflow the stack. Only a process can be stopped whatever it is doing.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tokcli.engine.errors import Option, OptionError, TokcliError
from tokcli.tools.chat.input.conversation import Conversation
from tokcli.tools.chat.sandbox import MAX_TEMPLATE_LENGTH, pool

# These count processor time, so that a busy machine changes nothing.
MAX_SECONDS = 5.0  # for one rendering
_SECONDS_PER_MESSAGE = 0.05  # more for all renderings of a conversation, since a mask takes many
_BATCH = 64

# The indexes of some messages, and whether the generation prompt follows them.
Selection = tuple[Sequence[int], bool]


class TemplateFailed(Exception):
    """The template refused these messages, or raised an error on them."""


@dataclass(frozen=True)
class Rendering:
    text: str
    origins: str


class Template:
    def __init__(self, source: str, name: str) -> None:
        self.source, self.name = source, name
        if len(source) > MAX_TEMPLATE_LENGTH:
            raise TokcliError(f"{name} is over {MAX_TEMPLATE_LENGTH >> 20} MiB. Is it a template?")
        _run(self, None)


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
            results, seconds = _run(self._template, job)
            self._seconds -= seconds
            done += len(results)
            for one in results:
                yield TemplateFailed(one) if isinstance(one, str) else Rendering(*one)


def _run(template: Template, job: object) -> tuple[Any, float]:
    try:
        return pool.run(template.source, job, MAX_SECONDS)
    except pool.SandboxError as error:
        raise _stopped(template, str(error)) from None


def _stopped(template: Template, reason: str) -> TokcliError:
    return OptionError(
        "{} {}.\nFix it, or choose another with {}.", template.name, reason, Option("template")
    )
