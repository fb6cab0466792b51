"""Encodes a rendered prompt so that only what the template wrote becomes a special token."""

from __future__ import annotations

import re
from array import array
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from tokcli import _native
from tokcli.engine import spec as steps
from tokcli.engine.compiler.chat_metadata import ChatMetadata
from tokcli.engine.loading import image_cache
from tokcli.engine.spec import Kind
from tokcli.engine.tokenizer import Tokenizer
from tokcli.tools.chat.input.conversation import ROLES
from tokcli.tools.chat.lazy import lazy_property
from tokcli.tools.chat.sandbox.taint_labels import TEMPLATE

_TEMPLATE_TEXT = re.compile(f"{TEMPLATE}+")


@dataclass
class PromptTokens:
    ids: list[int] = field(default_factory=list)
    starts: array[int] = field(default_factory=lambda: array("I"))  # in characters
    ends: array[int] = field(default_factory=lambda: array("I"))
    unknown: int = 0
    dropped: int = 0

    def add_text(
        self, engine: _native.Engine, text: str, at: int, *, special: bool, open_start: bool = False
    ) -> None:
        encoded, packed = engine.spans(
            text.encode(), "chars", allow_special=special, open_start=open_start
        )
        bounds = array("I", packed)
        if at:
            bounds = array("I", map(at.__add__, bounds))
        self.ids += memoryview(encoded.ids).cast("I")
        self.starts += bounds[::2]
        self.ends += bounds[1::2]
        self.unknown += encoded.unknown
        self.dropped += encoded.dropped


class TemplateTokens:
    """The special tokens, and the other added tokens that a template writes."""

    def __init__(self, tokenizer: Tokenizer, metadata: ChatMetadata, source: str) -> None:
        self._tokenizer, self._leading_space = tokenizer, metadata.leading_space
        self.tokens = {
            token.text: token
            for token in metadata.added
            if token.special or _is_written_by(source, token.text)
        }
        self._ids = {token.id for token in self.tokens.values()} - {tokenizer.unk_id}
        # A short pattern finds where one may start: thousands of alternatives would be slow.
        self._lengths = sorted({len(text) for text in self.tokens}, reverse=True)
        starts = "".join({re.escape(text[0]) for text in self.tokens if text})
        self._start = re.compile(f"[{starts}]" if starts else "(?!)")

    def find(self, text: str, start: int, stop: int) -> Iterator[tuple[int, int]]:
        """The spans of these tokens' texts in this part of the text."""
        while found := self._start.search(text, start, stop):
            at = found.start()
            ends = (at + length for length in self._lengths if at + length <= stop)
            end = next((end for end in ends if text[at:end] in self.tokens), None)
            if end:
                yield at, end
            start = end or at + 1

    def written_by_template(self, text: str, origins: str) -> list[tuple[int, int]]:
        """The spans of the special tokens that the template wrote."""
        runs = _TEMPLATE_TEXT.finditer(origins)
        return [span for run in runs for span in self.find(text, *run.span())]

    def encode(
        self, text: str, special_spans: list[tuple[int, int]], cuts: Collection[int]
    ) -> PromptTokens:
        """Encodes `special_spans` as special tokens, and the rest as text, split at `cuts`."""
        wanted = [self.tokens[text[start:end]].id for start, end in special_spans]
        if not cuts and special_spans == list(self.find(text, 0, len(text))):
            # No message spells a special token, so encode the text whole, as transformers does.
            whole = PromptTokens()
            whole.add_text(self._tokenizer.engine, text, 0, special=True)
            if [id for id in whole.ids if id in self._ids] == wanted:
                return whole
        tokens, done, before = PromptTokens(), 0, None
        for start, end in sorted([*special_spans, *((cut, cut) for cut in cuts), (len(text),) * 2]):
            token = self.tokens.get(text[start:end])
            segment = text[done:start]
            if before and before.rstrip:
                segment = segment.lstrip()
            at = start - len(segment)
            if segment := segment.rstrip() if token and token.lstrip else segment:
                open_start = done > 0 and (before is None or self._has_open_start(segment))
                tokens.add_text(
                    self._plain_engine, segment, at, special=False, open_start=open_start
                )
            if token:
                tokens.ids.append(token.id)
                tokens.starts.append(start)
                tokens.ends.append(end)
            done, before = end, token
        return tokens

    def _has_open_start(self, segment: str) -> bool:
        """Whether text after a special token must not get the `▁` that starts a document."""
        if self._leading_space == "sentencepiece":
            return segment.startswith(" ")  # a template's space stands for that `▁`
        return self._leading_space == "metaspace"

    @lazy_property
    def _plain_engine(self) -> _native.Engine:
        """An engine that matches none of these tokens in text, since all are flagged special."""
        demoted = {token.id: token for token in self.tokens.values() if not token.special}
        if not demoted:
            return self._tokenizer.engine

        def read() -> steps.Spec:
            spec = self._tokenizer.spec
            added = {token.id: token for token in spec.added if token.id not in demoted}
            added |= {id: replace(token, special=True) for id, token in demoted.items()}
            model = spec.model
            if isinstance(model, steps.ScoreBpe | steps.PieceUnigram):
                kinds = [Kind.CONTROL if id in demoted else k for id, k in enumerate(model.kinds)]
                model = replace(model, kinds=tuple(kinds))
            return replace(spec, added=tuple(added.values()), model=model)

        identity = f"chat {self._tokenizer.fingerprint} {sorted(demoted)}"
        return image_cache.engine_for([identity.encode()], read)


def _is_written_by(source: str, token: str) -> bool:
    """Whether the template writes this added token, perhaps in parts, as `'<|' + role + '|>'`.

    An added token of only letters and spaces is ordinary vocabulary, even if the template holds it.
    """
    if not re.search(r"[^\w\s▁]", token):
        return False
    around_a_role = (token.split(role) for role in ROLES if role in token)
    return token in source or any(all(p in source for p in parts) for parts in around_a_role)
