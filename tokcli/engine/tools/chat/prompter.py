"""One tokenizer and its template, which together turn conversations into prompts."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.spec import RankBpe
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.tools.chat.conversation import (
    BadConversation,
    Conversation,
    Message,
    flattened,
    text_of,
    with_arguments,
)
from tokcli.engine.tools.chat.markers import Markers, Tokens
from tokcli.engine.tools.chat.sandbox import Template, TemplateFailed
from tokcli.engine.tools.chat.templates import Choice
from tokcli.engine.tools.chat.tracing import TOOLS, of_message, traced

_MESSAGE_START = re.compile(r"(?<=\0)[^\0]")
_MOST_PROBED = 200  # messages, in looking for the one that a template refuses


@dataclass(frozen=True)
class Rendering:
    text: str
    origins: str  # for each character; see `tracing`


@dataclass(frozen=True)
class Prompt:
    conversation: Conversation
    messages: list[Message]  # as the template got them: traced, and in a form that it takes
    rendering: Rendering
    markers: list[tuple[int, int]]
    tokens: Tokens


def _damage(rendering: Rendering) -> tuple[int, int]:
    """A template that takes only strings may print a list of parts, keys and all, or drop it."""
    return len(re.findall("['\"]text['\"]:", rendering.text)), -len(set(rendering.origins))


class Prompter:
    def __init__(
        self,
        tokenizer: Tokenizer,
        choice: Choice,
        *,
        generation_prompt: bool = False,
        variables: Mapping[str, Any] | None = None,
        observer: Observer = SILENT,
    ) -> None:
        self.tokenizer, self.choice = tokenizer, choice
        self.generation_prompt = generation_prompt
        self.name = f"the template {choice.name}".replace("its own", f"of {tokenizer.name}")
        self._templates = {
            use: Template(source, self.name[0].upper() + self.name[1:])
            for use, source in choice.sources.items()
            if use in ("default", "tool_use")
        }
        self.markers = Markers(tokenizer, "".join(t.source for t in self._templates.values()))
        self._observer = observer
        self._warned: set[str] = set()
        piece = tokenizer.vocabulary.piece
        self._variables = {f"{role}_token": piece(id) for role, id in tokenizer.roles.items()}
        self._variables |= {**self._built_in_variables(), **(variables or {})}

    def prompt(self, conversation: Conversation) -> Prompt:
        messages, rendering = self._in_a_form_it_takes(conversation)
        self._warn_of_omissions(conversation, rendering)
        placed = self.markers.placed(rendering.text, rendering.origins)
        cuts = []
        if self.choice.built_in and self.choice.name == "llama3":
            # Meta encodes a message apart from the blank line before it.
            starts = (found.start() for found in _MESSAGE_START.finditer(rendering.origins))
            cuts = [at for at in starts if rendering.text[at].isspace()]
        tokens = self.markers.encode(rendering.text, placed, cuts)
        return Prompt(conversation, messages, rendering, placed, tokens)

    def render(
        self, messages: Sequence[Message], tools: list[dict[str, Any]], generation_prompt: bool
    ) -> Rendering:
        """Takes messages that are traced already."""
        template = self._templates.get("tool_use" if tools else "", self._templates["default"])
        given = {
            "messages": list(messages),
            "tools": traced(tools, TOOLS) or None,
            "add_generation_prompt": generation_prompt,
        }
        return Rendering(*template.render({"documents": None, **self._variables, **given}))

    def warn_once(self, kind: str, message: str) -> None:
        if kind not in self._warned:
            self._warned.add(kind)
            self._observer.warning(message[0].upper() + message[1:])

    def _in_a_form_it_takes(self, conversation: Conversation) -> tuple[list[Message], Rendering]:
        """Templates differ on lists of parts, on missing content, and on arguments as JSON."""
        given = with_arguments(conversation.messages, as_text=False)
        forms = [given, flattened(given), with_arguments(flattened(given), as_text=True)]
        has_parts = any(isinstance(message.get("content"), list) for message in given)
        rendered: list[tuple[list[Message], Rendering]] = []
        failures: list[tuple[list[Message], TemplateFailed]] = []
        for number, form in enumerate(forms):
            if form in forms[:number]:
                continue
            messages = [
                {**traced(message, of_message(index)), "role": message["role"]}
                for index, message in enumerate(form)
            ]
            try:
                rendering = self.render(messages, conversation.tools, self.generation_prompt)
            except TemplateFailed as failure:
                failures.append((messages, failure))
                continue
            rendered.append((messages, rendering))
            if number or not has_parts:
                break
        if not rendered:
            raise self._refusal(*failures[-1], conversation)
        return min(rendered, key=lambda pair: _damage(pair[1]))

    def _refusal(
        self, messages: list[Message], failure: TemplateFailed, conversation: Conversation
    ) -> BadConversation:
        """Names the first message with which the template fails in the same way."""
        subject = "this conversation"
        for count in range(1, min(len(messages), _MOST_PROBED) + 1):
            try:
                self.render(messages[:count], conversation.tools, self.generation_prompt)
            except TemplateFailed as earlier:
                if str(earlier) == str(failure):
                    subject = conversation.describe(count - 1)
                    break
        return BadConversation(f"{self.name} fails at {subject}: {failure}")

    def _warn_of_omissions(self, conversation: Conversation, rendering: Rendering) -> None:
        shown = set(rendering.origins)
        if conversation.tools and TOOLS not in shown:
            self.warn_once("tools", f"{self.name} ignores the tools, so they are not counted.")
        for index, message in enumerate(conversation.messages):
            calls = [call["function"]["name"] for call in message.get("tool_calls", ())]
            named = conversation.describe(index)
            if calls and calls[0] not in rendering.text:
                self.warn_once("calls", f"{self.name} leaves out the tool calls of {named}.")
            elif of_message(index) not in shown and (calls or text_of(message).strip()):
                self.warn_once("message", f"{self.name} leaves out {named}.")

    def _built_in_variables(self) -> dict[str, Any]:
        template = self.choice.built_in
        if template is None:
            return {}
        needed = template.texts[:2] if template.name == "mistral" else template.texts
        if missing := [text for text in needed if text not in self.markers.tokens]:
            self.warn_once(
                "markers",
                f"No token of {self.tokenizer.name} is {' or '.join(missing)}, so the markers of "
                f"{template.name} are encoded as plain text.",
            )
        spec = self.tokenizer.spec
        is_byte_level = isinstance(spec.model, RankBpe) or self.tokenizer.vocabulary.is_byte_level
        return {"spaced": not is_byte_level, "early": "[INST]" not in self.markers.tokens}
