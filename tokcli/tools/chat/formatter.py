"""One tokenizer and its template, which together turn conversations into prompts."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from tokcli.engine.compiler.chat_metadata import ChatMetadata
from tokcli.engine.errors import Message, Option
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.runtime.allowed import Allowed
from tokcli.engine.tokenizer import Tokenizer
from tokcli.tools.chat.assistant_mask import NoMask, Rendered, ReplySpans, find_replies
from tokcli.tools.chat.built_in_inputs import mistral_version, prepared
from tokcli.tools.chat.caches import chat_metadata, lazy_property
from tokcli.tools.chat.findings import Findings
from tokcli.tools.chat.input.conversation import (
    BadConversation,
    ChatMessage,
    Conversation,
    flattened,
    with_arguments,
)
from tokcli.tools.chat.layouts import MAX_LAYOUT_CHARS, Layout, Layouts, Outline
from tokcli.tools.chat.omissions import describe_omission, find_omissions
from tokcli.tools.chat.open_reply import ends_open, render_open
from tokcli.tools.chat.sandbox.client import (
    Assumptions,
    Renderer,
    Rendering,
    Stopped,
    Template,
    TemplateFailed,
    unusable,
)
from tokcli.tools.chat.sandbox.placeholders import WITH_SPACES, DependsOnText
from tokcli.tools.chat.sandbox.taint_labels import TEMPLATE, TOOLS, message_index, of_message
from tokcli.tools.chat.special_tokens import PromptTokens, template_tokens
from tokcli.tools.chat.templates import TemplateChoice

_MESSAGE_START = re.compile(r"(?<=\0)[^\0]")
_MAX_PROBED_MESSAGES = 200  # in the search for the message that a template refuses
_SAMPLE = Conversation([{"role": role, "content": "Hi"} for role in ("user", "assistant")])


@dataclass
class Prompt(Rendered):
    tokens: PromptTokens
    replies: ReplySpans | None  # if a layout has given them


def _lost_content(rendering: Rendering) -> tuple[int, int]:
    """Ranks renderings, the best lowest.

    Given a list of parts, a template that expects a string may print the list's repr, or drop the
    message. So this counts the printed "text" keys, and then the messages that are shown.
    """
    return len(re.findall("['\"]text['\"]:", rendering.text)), -len(set(rendering.origins))


def _has_parts(messages: list[ChatMessage]) -> bool:
    return any(isinstance(message.get("content"), list) for message in messages)


class PromptFormatter:
    def __init__(
        self,
        tokenizer: Tokenizer,
        choice: TemplateChoice,
        *,
        generation_prompt: bool = False,
        variables: Mapping[str, Any] | None = None,
        allow_special: Allowed = False,
        observer: Observer = SILENT,
    ) -> None:
        self.tokenizer, self.choice = tokenizer, choice
        self.generation_prompt = generation_prompt
        self.name = f"the template {choice.name}".replace("its own", f"of {tokenizer.name}")
        self._built_in = choice.built_in.name if choice.built_in else ""
        self._templates = {
            use: Template(source, self.name[0].upper() + self.name[1:])
            for use, source in choice.sources.items()
            if use in ("default", "tool_use")
        }
        metadata = chat_metadata(tokenizer)
        sources = "".join(template.source for template in self._templates.values())
        self.template_tokens = template_tokens(tokenizer, sources)
        self._allowed = self.template_tokens.allowed(allow_special, tokenizer.name)
        self.findings = Findings(observer)
        self._layouts = Layouts(), Layouts()  # without and with the generation prompt
        self.variables = {f"{role}_token": text for role, text in metadata.role_texts.items()}
        self.variables |= {**self._built_in_variables(metadata), **(variables or {})}

    def prompt(self, conversation: Conversation) -> Prompt:
        rendered, replies, may_spell = self._filled_or_rendered(conversation)
        rendering, spans = rendered.rendering, rendered.special_spans
        tokens = self._encode(conversation, rendering, spans, may_spell)
        if tokens.losses:
            self.findings.losses += tokens.losses
        return Prompt(rendered.renderer, rendered.conversation, rendering, spans, tokens, replies)

    def text(self, conversation: Conversation) -> str:
        """The prompt, without the time that encoding takes."""
        return self._filled_or_rendered(conversation)[0].rendering.text

    def replies(self, prompt: Prompt) -> ReplySpans:
        """Raises `NoMask` if they cannot be found."""
        return find_replies(self, prompt) if prompt.replies is None else prompt.replies

    @lazy_property
    def leaves_replies_open(self) -> bool:
        """Whether nothing follows a reply, as in GLM, which ends one by starting the next turn."""
        [result] = self._renderer(_SAMPLE).render_each(_SAMPLE, [((0, 1), False)])
        return isinstance(result, Rendering) and result.origins.endswith(of_message(1))

    def warn_once(self, kind: str, message: str) -> None:
        if not isinstance(message, Message):
            message = message[0].upper() + message[1:]
        self.findings.warn_once(kind, message)

    def _filled_or_rendered(
        self, conversation: Conversation
    ) -> tuple[Rendered, ReplySpans | None, bool]:
        """The rendering, the replies if a layout has them, and whether texts may spell a token."""
        conversation = prepared(self._built_in, conversation)
        layouts, outline = self._layouts[self.generation_prompt], Outline(conversation)
        layout = layouts.get(outline, self._make_layout)
        if layout and (filled := layout.fill(outline.texts)):
            rendering, spans, replies = filled
            rendered = Rendered(self._renderer(conversation), conversation, rendering, spans)
            self._warn_of_omissions(conversation, layout.omissions)
            may_start = map(self.template_tokens.may_start_in, outline.texts)
            return rendered, replies, layout.may_spell or any(may_start)
        try:
            rendered = self._render(conversation)
        except Stopped as error:
            raise self._blame_size(error) from None
        layouts.saw(outline)
        self._warn_of_omissions(conversation, find_omissions(conversation, rendered.rendering))
        return rendered, None, True

    def _warn_of_omissions(self, conversation: Conversation, found: list[tuple[str, int]]) -> None:
        for kind, index in found:
            if kind not in self.findings.warnings:
                self.warn_once(kind, describe_omission(self.name, kind, conversation, index))

    def _renderer(
        self, conversation: Conversation, assumptions: Assumptions | None = None
    ) -> Renderer:
        template = self._templates.get(
            "tool_use" if conversation.tools else "", self._templates["default"]
        )
        return Renderer(template, self.variables, len(conversation.messages), assumptions)

    def _render(
        self, conversation: Conversation, assumptions: Assumptions | None = None
    ) -> Rendered:
        renderer = self._renderer(conversation, assumptions)
        form, rendering = self._render_best_form(renderer, conversation)
        if ends_open(form) and self._built_in != "mistral":  # which reads `prefix` itself
            rendering = render_open(renderer, form, self.name)
        special_spans = self.template_tokens.written_by_template(rendering.text, rendering.origins)
        return Rendered(renderer, form, rendering, special_spans)

    def _make_layout(self, outline: Conversation) -> Layout | None:
        """There is none if rendering real texts may give another result, or an error."""
        if _has_parts(outline.messages) or ends_open(outline):  # both search the rendered text
            return None
        assumptions = Assumptions()
        try:
            rendered = self._render(outline, assumptions)
            replies = find_replies(self, rendered)
        except (BadConversation, DependsOnText, NoMask):
            return None
        rendering, spans, tokens = rendered.rendering, rendered.special_spans, self.template_tokens
        text, origins = rendering.text, rendering.origins
        is_forged = any(
            TEMPLATE in origins[slice(*one.span())] for one in WITH_SPACES.finditer(text)
        )
        if is_forged or len(text) > MAX_LAYOUT_CHARS:
            return None
        may_spell = spans != list(tokens.find(text, 0, len(text))) or any(
            map(tokens.may_follow, WITH_SPACES.split(text)[:-1:4])
        )
        omissions = find_omissions(outline, rendering)
        return Layout(rendering, spans, replies, assumptions, omissions, may_spell=may_spell)

    def _encode(
        self,
        conversation: Conversation,
        rendering: Rendering,
        special_spans: list[tuple[int, int]],
        may_spell: bool,
    ) -> PromptTokens:
        text = rendering.text
        spelled = (
            list(self.template_tokens.find(text, 0, len(text))) if may_spell else special_spans
        )
        if spelled != special_spans:
            own = set(special_spans)
            if self._allowed:
                special_spans = [s for s in spelled if s in own or text[slice(*s)] in self._allowed]
            if typed := set(spelled).difference(special_spans):
                self._warn_of_spelling(conversation, rendering, *min(typed))
        cuts = []
        if self._built_in == "llama3":
            # Meta encodes a message apart from the blank line before it.
            starts = (found.start() for found in _MESSAGE_START.finditer(rendering.origins))
            cuts = [at for at in starts if text[at].isspace()]
        return self.template_tokens.encode(
            self.tokenizer, text, special_spans, cuts, has_others=spelled != special_spans
        )

    def _warn_of_spelling(
        self, conversation: Conversation, rendering: Rendering, start: int, end: int
    ) -> None:
        origin = max(rendering.origins[start:end])
        if (index := message_index(origin)) >= 0:
            where = conversation.describe(index)
        else:
            where = "the tools" if origin == TOOLS else '"chat_template_kwargs"'
        warning = Message(
            "{} in {} is encoded as plain text. To make it the token, add {}.",
            rendering.text[start:end],
            where,
            Option("allow_special", True),
        )
        self.warn_once("spelled", warning)

    def _blame_size(self, error: Stopped) -> Exception:
        """The conversation is at fault, unless the template is stopped on a short one too."""
        try:
            list(self._renderer(_SAMPLE).render_each(_SAMPLE, [((0,), False)]))
        except Stopped as again:
            return unusable(again)
        return error

    def _render_best_form(
        self, renderer: Renderer, conversation: Conversation
    ) -> tuple[Conversation, Rendering]:
        """Tries the messages as given, then with string content, then with arguments as JSON text.

        Templates differ in which of these forms they accept.
        """
        given = with_arguments(conversation.messages, as_text=False)
        forms = [given, flattened(given), with_arguments(flattened(given), as_text=True)]
        has_parts = _has_parts(given)
        whole = range(len(given)), self.generation_prompt
        rendered: list[tuple[Conversation, Rendering]] = []
        failures: list[tuple[Conversation, TemplateFailed]] = []
        for number, messages in enumerate(forms):
            if messages in forms[:number]:
                continue
            form = replace(conversation, messages=messages)
            try:
                rendered.append((form, renderer.render(form, whole)))
            except TemplateFailed as failure:
                failures.append((form, failure))
                continue
            if number or not has_parts:
                break
        if not rendered:
            raise self._blame_message(renderer, *failures[-1])
        return min(rendered, key=lambda pair: _lost_content(pair[1]))

    def _blame_message(
        self, renderer: Renderer, conversation: Conversation, failure: TemplateFailed
    ) -> BadConversation:
        """Names the first message with which the template fails in the same way."""
        probed = range(min(len(conversation.messages), _MAX_PROBED_MESSAGES))
        starts = [(range(last + 1), self.generation_prompt) for last in probed]
        alike = (
            conversation.describe(last)
            for last, result in enumerate(renderer.render_each(conversation, starts))
            if isinstance(result, TemplateFailed) and result.args == failure.args
        )
        return BadConversation(
            f"{self.name} fails at {next(alike, 'this conversation')}: {failure}"
        )

    def _built_in_variables(self, metadata: ChatMetadata) -> dict[str, Any]:
        template = self.choice.built_in
        if template is None:
            return {}
        needed = template.texts[:2] if template.name == "mistral" else template.texts
        if missing := [text for text in needed if text not in self.template_tokens.tokens]:
            self.warn_once(
                "special tokens",
                f"No token of {self.tokenizer.name} is {' or '.join(missing)}, so the special "
                f"tokens of {template.name} are encoded as plain text.",
            )
        if template.name != "mistral":
            return {}
        return {"spaced": not metadata.is_byte_level, "version": mistral_version(self.tokenizer)}
