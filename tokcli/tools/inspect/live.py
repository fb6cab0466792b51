"""The work of `play`: a text that keeps changing, under one tokenizer, alone or as a chat."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import regex

from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents
from tokcli.engine.errors import Message, TokcliError
from tokcli.engine.metrics.aligned import AlignedText, Token
from tokcli.engine.observer import Observer
from tokcli.engine.util.buffers import as_bytes
from tokcli.tools.chat.api import chat
from tokcli.tools.chat.result import PromptResult
from tokcli.tools.inspect.explain import MAX_PRETOKEN_SYMBOLS, Explainer
from tokcli.tools.inspect.explanation import Pretoken
from tokcli.tools.inspect.reading import inspect_documents
from tokcli.tools.inspect.result import InspectResult

MAX_SHOWN_TOKENS = 500  # the statistics cover all of the text
_CONVERSATION = regex.compile(r'\s*(\[\s*)?\{.*"(role|from)"\s*:', regex.DOTALL)


class Notes(Observer):
    """Keeps notices and warnings, to be shown in place."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    def notice(self, message: str) -> None:
        self.messages.append(message)

    def warning(self, message: str) -> None:
        self.messages.append(message)


@dataclass(frozen=True)
class Tokenized:
    """One tokenizer's result for a text.

    Attributes:
        text: What was encoded, which for a chat is the rendered prompt.
        prompt: The counts of a chat.
        shows_prompt: Whether `text` is that prompt, and not the editor's text.
        notes: What the user should know, such as that there is no chat template.
        error: Why the text could not be encoded. The result is then that of no text.
    """

    explainer: Explainer
    text: str
    result: InspectResult
    prompt: PromptResult | None = None
    shows_prompt: bool = False
    notes: tuple[str, ...] = ()
    error: str = ""

    @property
    def aligned(self) -> AlignedText:
        return next(iter(self.result.aligned_texts), AlignedText("", ()))

    @property
    def tokens(self) -> int:
        """How many a model would be sent."""
        return self.prompt.tokens if self.prompt else self.result.stats.tokens

    @cached_property
    def overhead(self) -> frozenset[int]:
        """The numbers of the shown tokens that hold no text of a message."""
        if not (self.prompt and self.shows_prompt):
            return frozenset()
        spans = self.prompt.content_spans
        return frozenset(
            token.number
            for token in self.aligned.tokens
            if not any(start < token.end and token.start < end for start, end in spans)
        )

    def pretoken_of(self, token: Token) -> Pretoken | None:
        found = (p for p in self._pretokens if any(token.number == t.number for t in p.tokens))
        return next(found, None)

    @cached_property
    def _pretokens(self) -> tuple[Pretoken, ...]:
        enough = as_bytes(self.text[: len(self.aligned.text) + MAX_PRETOKEN_SYMBOLS])
        return self.explainer.pretokens(AlignedText.of(self.explainer.bound, enough))


def tokenize(explainer: Explainer, text: str) -> Tokenized:
    try:
        documents = Documents(InputOptions(text=text))
        result = inspect_documents(explainer.bound, documents, range(MAX_SHOWN_TOKENS))
    except TokcliError as error:  # such as a character that this tokenizer cannot take
        if not text:
            raise
        return replace(tokenize(explainer, ""), error=Message.of(error))
    return Tokenized(explainer, text, result)


def tokenize_chat(explainer: Explainer, text: str, keywords: Mapping[str, Any]) -> Tokenized:
    """`text` is a conversation in JSON, or else a user's message that awaits a reply.

    `keywords` are those of `chat`. Where there is no prompt to show, a note says why, and the
    tokens are those of `text`.
    """
    tokenizer, notes = explainer.bound.tokenizer, Notes()
    plain = explainer.with_specials(allow_special=False, add_special=False)
    given: dict[str, Any] = {"messages": text}
    if not _CONVERSATION.match(text):
        given = {"user": text, "add_generation_prompt": True}
    try:
        (prompt,) = chat(tokenizer=tokenizer, observer=notes, **{**keywords, **given}).results
    except TokcliError as error:
        return replace(tokenize(plain, text), notes=(Message.of(error), "This is the text alone."))
    if prompt.text is None or prompt.ids is None:
        notes.notice(f"An estimate: {prompt.estimate}.")
    else:
        whole = explainer.with_specials(allow_special=True, add_special=False)
        shown = tokenize(whole, prompt.text)
        # Encoding the prompt again differs if a message spells a special token, which stays text.
        ids = shown.result.ids
        if ids == prompt.ids[: len(ids)] and shown.tokens == prompt.tokens:
            return replace(shown, prompt=prompt, shows_prompt=True, notes=tuple(notes.messages))
        notes.notice("These are the tokens of the text alone. The counts include the template.")
    return replace(tokenize(plain, text), prompt=prompt, notes=tuple(notes.messages))
