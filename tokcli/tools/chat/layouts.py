"""Renders a template once for all the conversations that differ only in their messages' texts.

The **outline** of a conversation has a placeholder for each text. The sandbox probes the template
with it, and proves that the template only copies or trims the placeholders, provided
that the texts lack certain strings, such as `/no_think`. The result is a **layout**:

    <|im_start|>user\\n①<|im_end|>\\n<|im_start|>assistant\\n②<|im_end|>\\n

Filling it in runs no template, and gives exactly what rendering would. Any conversation that has no
layout, or that breaks an assumption of its layout, is rendered.
"""

from __future__ import annotations

import marshal
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import accumulate, permutations
from operator import mul

from tokcli.tools.chat.assistant_mask import ReplySpans
from tokcli.tools.chat.input.builder import REASONING_KEYS
from tokcli.tools.chat.input.conversation import ChatMessage, Conversation
from tokcli.tools.chat.sandbox.client import Assumptions, Rendering
from tokcli.tools.chat.sandbox.placeholders import (
    LEAD,
    MAX_PLACEHOLDERS,
    PLACEHOLDER,
    TRAIL,
    WITH_SPACES,
    number_of,
    placeholder,
)

_THINK_END, _THINK_TAG = "</think>", re.compile("(</?think>)")
# What is left of a text, by the spaces that its placeholder still has.
_TRIMS: dict[str, Callable[[str], str]] = {LEAD + TRAIL: str, "": str.strip}
_TRIMS |= {LEAD: str.rstrip, TRAIL: str.lstrip}
_MAX_LAYOUTS = 1024
_MAX_SEEN = 1 << 16
MAX_LAYOUT_CHARS = 1 << 15
_MAX_FILLED_CHARS = 1 << 20  # the limits on a longer prompt are the sandbox's to apply


class Outline:
    """A conversation without its `texts`. Conversations with equal keys have equal outlines."""

    __slots__ = ("_conversation", "_messages", "key", "texts")

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self.texts: list[str] = []
        self._messages = messages = [self._without_texts(one) for one in conversation.messages]
        # Unlike `==`, this tells 1 from 1.0 and True, and one order of keys from another. Later
        # versions of the format also tell which objects are shared.
        self.key = marshal.dumps((messages, conversation.tools, conversation.variables), 2)

    def conversation(self) -> Conversation | None:
        """With its placeholders. There is none if its own characters would be taken for them."""

        def outlined(value: object) -> object:
            match value:
                case tuple((int(number),)):
                    return LEAD + placeholder(number) + TRAIL
                case tuple(parts):
                    return "".join(p if isinstance(p, str) else placeholder(p) for p in parts)
            return value

        kept = repr(marshal.loads(self.key))
        if any(repr(side)[1:-1] in kept for side in (LEAD, TRAIL)):
            return None
        messages = [{key: outlined(one[key]) for key in one} for one in self._messages]
        return replace(self._conversation, messages=messages)

    def _without_texts(self, message: ChatMessage) -> ChatMessage:
        """A text becomes a tuple, which JSON has none of. Its numbers are places in `texts`."""
        outline = message.copy()
        if type(content := message.get("content")) is str and content and not content.isspace():
            if _THINK_END in content and len(parts := _THINK_TAG.split(content, 3)) <= 5:
                # Many templates take a reply apart at these tags, and trim the line ends by them.
                pieces = ((one,) if at % 2 else self._split(one) for at, one in enumerate(parts))
                outline["content"] = sum(pieces, ())
            else:
                outline["content"] = (len(self.texts),)
                self.texts.append(content)
        if type(reasoning := message.get("reasoning_content")) is str:
            split = self._split(reasoning)
            outline |= {key: split for key in REASONING_KEYS if message.get(key) == reasoning}
        return outline

    def _split(self, value: str) -> tuple[str | int, ...]:
        """Keeps the outer spaces in the outline."""
        if not (text := value.strip()):
            return (value,)
        self.texts.append(text)
        start = value.find(text[0])
        return value[:start], len(self.texts) - 1, value[start + len(text) :]


class Layout:
    """The rendering of an outline, with the spans of its special tokens and replies."""

    def __init__(
        self,
        rendering: Rendering,
        special_spans: list[tuple[int, int]],
        replies: ReplySpans,
        assumptions: Assumptions,
        omissions: list[tuple[str, int]],
        *,
        may_spell: bool,
    ) -> None:
        self.omissions = omissions
        # Whether a token that the template did not write may be spelled outside the texts.
        self.may_spell = may_spell
        self._absent, self._times = sorted(assumptions.absent), sorted(assumptions.times)
        text, origins = rendering.text, rendering.origins
        found = list(WITH_SPACES.finditer(text))
        self._starts = [one.start() for one in found]
        self._replaced = [0, *accumulate(len(one[0]) for one in found)]
        self._fills = [(_TRIMS[one[1] + one[3]], number_of(one[2])) for one in found]
        self._origins = [origins[start] for start in self._starts]
        literals = list(map(slice, [0, *(one.end() for one in found)], [*self._starts, None]))
        self._text_parts = _with_gaps(text[literal] for literal in literals)
        self._origin_parts = _with_gaps(origins[literal] for literal in literals)
        self._special_spans = self._anchored(special_spans)
        self._marks = self._anchored(rendering.marks)
        self._replies = {index: self._anchored(spans) for index, spans in replies.items()}
        self._runs = [(origin, *self._anchored([span])[0]) for origin, *span in rendering.runs]
        endings = {(origin, text[start:end].rstrip()[-1:]) for origin, start, end in rendering.runs}
        shown = [(origin, number_of(last)) for origin, last in endings if PLACEHOLDER.match(last)]
        self._siblings = [
            (one, other)
            for origin in {*self._origins}
            for one, other in permutations([n for owner, n in shown if owner == origin], 2)
        ]

    def fill(
        self, texts: Sequence[str]
    ) -> tuple[Rendering, list[tuple[int, int]], ReplySpans] | None:
        """The rendering, special tokens and replies, unless the texts break an assumption."""
        for number, side, sought in self._absent:
            if sought in (_spaces(texts[number], side) if side else texts[number]):
                return None
        for format, result in self._times:
            if datetime.now().strftime(format) != result:
                return None
        for one, other in self._siblings:  # a reply's parts are told apart by how they end
            if texts[one].rstrip().endswith(texts[other].strip()):
                return None
        fills = [trim(texts[number]) for trim, number in self._fills]
        lengths = list(map(len, fills))
        shifts = [0, *accumulate(lengths)]
        if shifts[-1] > _MAX_FILLED_CHARS:
            return None
        text, origins = self._text_parts.copy(), self._origin_parts.copy()
        text[1::2], origins[1::2] = fills, map(mul, self._origins, lengths)
        runs = [(origin, a + shifts[i], b + shifts[j]) for origin, a, i, b, j in self._runs]
        marks = [(a + shifts[i], b + shifts[j]) for a, i, b, j in self._marks]
        return (
            Rendering("".join(text), "".join(origins), marks, runs),
            [(a + shifts[i], b + shifts[j]) for a, i, b, j in self._special_spans],
            {
                index: [(a + shifts[i], b + shifts[j]) for a, i, b, j in spans]
                for index, spans in self._replies.items()
            },
        )

    def _anchored(self, spans: Iterable[Sequence[int]]) -> list[tuple[int, int, int, int]]:
        """Each start and end as the literal characters, and the placeholders, before it."""

        def anchor(offset: int) -> tuple[int, int]:
            before = bisect_left(self._starts, offset)
            return offset - self._replaced[before], before

        return [(*anchor(start), *anchor(end)) for start, end in spans]


def _spaces(text: str, side: str) -> str:
    return text[: len(text) - len(text.lstrip())] if side == LEAD else text[len(text.rstrip()) :]


def _with_gaps(literals: Iterable[str]) -> list[str]:
    return [part for literal in literals for part in (literal, "")][:-1]


class Layouts:
    """The layouts of one template. It takes no lock, so two threads may both make one.

    A layout costs more than a rendering, so it is made only for an outline that comes again.
    """

    def __init__(self) -> None:
        self._layouts: dict[bytes, Layout | None] = {}
        self._seen: set[int] = set()

    def __reduce__(self) -> tuple[type[Layouts], tuple[()]]:
        return Layouts, ()

    def get(self, outline: Outline, make: Callable[[Conversation], Layout | None]) -> Layout | None:
        key = outline.key
        if (
            (layout := self._layouts.get(key))
            or key in self._layouts
            or hash(key) not in self._seen
        ):
            return layout
        if len(self._layouts) >= _MAX_LAYOUTS:
            self._layouts.clear()
            self._seen.clear()
        outlined = outline.conversation()
        layout = self._layouts[key] = make(outlined) if outlined else None
        return layout

    def saw(self, outline: Outline) -> None:
        """Notes that a conversation with this outline was rendered."""
        if len(self._seen) >= _MAX_SEEN:
            self._seen.clear()
        if len(outline.texts) <= MAX_PLACEHOLDERS and len(outline.key) <= MAX_LAYOUT_CHARS:
            self._seen.add(hash(outline.key))
