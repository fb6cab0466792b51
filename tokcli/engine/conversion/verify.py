"""Runs two tokenizers over the same texts, and finds a short one on which they differ."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from tokcli.engine.conversion.caveats import Caveats
from tokcli.engine.conversion.samples import in_context, sample_texts
from tokcli.engine.conversion.token_bytes import token_bytes
from tokcli.engine.documents.reader import Documents
from tokcli.engine.errors import Option, OptionError, TokcliError
from tokcli.engine.runtime.base import BaseTokenizer
from tokcli.engine.runtime.vocabulary import TokenKind
from tokcli.engine.util.buffers import as_bytes

_MAX_SHOWN_CHARS = 12  # a longer text that differs is shortened


def try_encode(
    tokenizer: BaseTokenizer, text: bytes, allow_special: bool = False
) -> list[int] | None:
    """The IDs, or None if the text needs an unknown token and the tokenizer has none."""
    try:
        return tokenizer.engine.encode(text, allow_special)
    except TokcliError:
        return None


@dataclass(frozen=True)
class Tokenization:
    """One text's IDs, with each token's text and kind, and what the IDs decode to."""

    ids: tuple[int, ...]
    tokens: tuple[str, ...]
    kinds: tuple[TokenKind, ...]
    decoded: str

    @classmethod
    def of(cls, tokenizer: BaseTokenizer, text: bytes, allow_special: bool = False) -> Tokenization:
        ids, vocabulary = try_encode(tokenizer, text, allow_special) or [], tokenizer.vocabulary
        tokens, kinds = tuple(map(vocabulary.text, ids)), tuple(map(vocabulary.kind, ids))
        return cls(tuple(ids), tokens, kinds, tokenizer.decode(ids))

    def to_dict(self) -> dict[str, Any]:
        return {
            "ids": list(self.ids),
            "tokens": list(self.tokens),
            "kinds": list(self.kinds),
            "decoded": self.decoded,
        }


@dataclass(frozen=True)
class Mismatch:
    """A text that the old and the new tokenizer encode or decode differently."""

    text: str
    before: Tokenization
    after: Tokenization

    def to_dict(self) -> dict[str, Any]:
        return {"text": self.text, "before": self.before.to_dict(), "after": self.after.to_dict()}


@dataclass(frozen=True)
class CheckCounts:
    """How many texts one check tried, and on how many the two tokenizers agreed."""

    name: str
    texts: int
    agreed: int


@dataclass
class Verification:
    """`run` fills in `checks`, and `mismatch` with the first that it finds."""

    source: BaseTokenizer
    converted: BaseTokenizer
    checks: list[CheckCounts] = field(default_factory=list)
    mismatch: Mismatch | None = None

    def run(self, corpus: Documents | None, *, decode: bool = True) -> None:
        self._check("built-in samples", (text.encode() for text in sample_texts()), decode=decode)
        self._check("vocabulary", self._vocabulary_texts())
        # The added tokens that both libraries match in text.
        matched = {token.text for token in self.converted.spec.added if token.typeable}
        shared = [t.text for t in self.source.spec.added if t.typeable and t.text in matched]
        if shared:
            texts = (text for token in shared for text in in_context(token.encode()))
            self._check("special tokens", texts, allow_special=True)
        if corpus is not None and not self._check("corpus", _corpus_texts(corpus)).texts:
            raise OptionError(
                "The {} corpus is empty, so it would verify nothing.", Option("check")
            )

    def reasons(self, caveats: Caveats) -> list[str]:
        """Why the conversion is not exact. There is no reason if it is."""
        if caveats.blockers:
            return caveats.blockers
        if extra := self.extra_merges():
            left, right, _ = map(self.converted.vocabulary.text, extra[0])
            return [f"That format would join {left!r} and {right!r}, as no merge here does."]
        if (mismatch := self.mismatch) is None:
            return []
        causes = caveats.likely_causes
        if "".join(mismatch.before.tokens) != "".join(mismatch.after.tokens):
            causes = caveats.likely_text_causes + causes
        return causes[:1] or ["The two formats cut this text differently."]

    def extra_merges(self) -> list[tuple[int, int, int]]:
        """The merges of the converted tokenizer that the source does not make."""
        own = set(self.source.engine.merges())
        return [merge for merge in self.converted.engine.merges() if own and merge not in own]

    def _vocabulary_texts(self) -> Iterator[bytes]:
        """Each token's text, also in context if it is added or no shared merge makes it."""
        texts = token_bytes(self.source)
        if not (self.source.vocabulary.is_byte_level and self.converted.vocabulary.is_byte_level):
            # Such a model puts its own space mark before a text, so drop the token's.
            texts = {
                id: data.decode(errors="replace").encode().removeprefix(b" ")
                for id, data in texts.items()
            }
        yield from texts.values()
        unusual = {*self.source.engine.unreachable(), *(id for _, _, id in self.extra_merges())}
        for id in sorted(unusual & texts.keys()):
            yield from in_context(texts[id])
        for token in self.source.spec.added:
            text = token.text.encode()
            yield from [text] if token.special else in_context(text)

    def _check(
        self,
        name: str,
        texts: Iterable[bytes],
        *,
        allow_special: bool = False,
        decode: bool = False,
    ) -> CheckCounts:
        """With `decode`, a text that round-trips through the source must still do so."""

        def agrees(text: bytes) -> bool:
            ids = try_encode(self.source, text, allow_special)
            if ids != try_encode(self.converted, text, allow_special):
                return False
            if decode and ids and self.source.decode_bytes(ids) == text:
                return self.converted.decode_bytes(ids) == text
            return True

        tried = agreed = 0
        for text in texts:
            tried += 1
            if agrees(text):
                agreed += 1
            elif self.mismatch is None:
                short = _shortened(text.decode(errors="surrogateescape"), agrees)
                before = Tokenization.of(self.source, as_bytes(short), allow_special)
                after = Tokenization.of(self.converted, as_bytes(short), allow_special)
                self.mismatch = Mismatch(short, before, after)
        self.checks.append(CheckCounts(name, tried, agreed))
        return self.checks[-1]


def _shortened(text: str, agrees: Callable[[bytes], bool]) -> str:
    """Drops a half, a quarter or a sixteenth from either end, while the mismatch remains."""
    while len(text) > _MAX_SHOWN_CHARS:
        drops = (len(text) // 2, len(text) // 4, len(text) // 16 or 1)
        parts = (part for drop in drops for part in (text[:-drop], text[drop:]))
        if (shorter := next((part for part in parts if not agrees(as_bytes(part))), None)) is None:
            break
        text = shorter
    return text


def _corpus_texts(corpus: Documents) -> Iterator[bytes]:
    """Each line alone, and then the lines together, about a megabyte at a time."""
    for block in corpus.blocks(lambda data: bytes(data).rfind(b"\n") + 1, "Checking"):
        for text in block.texts():
            lines = text.splitlines(keepends=True)
            yield from lines
            if len(lines) > 1:
                yield text
