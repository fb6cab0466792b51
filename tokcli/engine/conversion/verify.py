"""Runs two tokenizers over the same texts, and finds a short one on which they differ."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from tokcli.engine.conversion.caveats import token_bytes
from tokcli.engine.conversion.samples import in_context, sample_texts
from tokcli.engine.documents.reader import Documents
from tokcli.engine.errors import TokcliError
from tokcli.engine.runtime.base import BaseTokenizer
from tokcli.engine.runtime.vocabulary import TokenKind
from tokcli.engine.util.buffers import as_bytes

_MAX_SHOWN_CHARS = 12  # characters, above which a differing text is cut down


def try_encode(
    tokenizer: BaseTokenizer, text: bytes, allow_special: bool = False
) -> list[int] | None:
    """None if it refuses the text, as one without an unknown token may."""
    try:
        return tokenizer.engine.encode(text, allow_special)
    except TokcliError:
        return None


@dataclass(frozen=True)
class Tokenization:
    ids: list[int]
    tokens: list[str]
    kinds: list[TokenKind]
    decoded: str

    @classmethod
    def of(cls, tokenizer: BaseTokenizer, text: bytes, allow_special: bool = False) -> Tokenization:
        ids, vocabulary = try_encode(tokenizer, text, allow_special) or [], tokenizer.vocabulary
        tokens, kinds = [*map(vocabulary.text, ids)], [*map(vocabulary.kind, ids)]
        return cls(ids, tokens, kinds, tokenizer.decode(ids))


@dataclass(frozen=True)
class Mismatch:
    text: str
    before: Tokenization
    after: Tokenization


@dataclass
class CheckCounts:
    name: str
    texts: int = 0
    agreed: int = 0


@dataclass
class Verification:
    source: BaseTokenizer
    converted: BaseTokenizer
    checks: list[CheckCounts] = field(default_factory=list)
    mismatch: Mismatch | None = None  # the first

    def run(self, corpus: Documents | None) -> None:
        self._check("built-in samples", (text.encode() for text in sample_texts()), decode=True)
        self._check("vocabulary", self._entries())
        typed = {token.text for token in self.converted.spec.added if token.typeable}
        special = [t.text for t in self.source.spec.added if t.typeable and t.text in typed]
        if special:
            framed = (text for token in special for text in in_context(token.encode()))
            self._check("special tokens", framed, special=True)
        if corpus is not None and not self._check("corpus", _corpus_texts(corpus)).texts:
            raise TokcliError("The --check corpus is empty, so it would prove nothing.")

    def extra_merges(self) -> list[tuple[int, int, int]]:
        """The merges of the converted tokenizer that the source does not make."""
        own = set(self.source.engine.merges())
        return [merge for merge in self.converted.engine.merges() if own and merge not in own]

    def _entries(self) -> Iterator[bytes]:
        """Every entry, and in several contexts those that no plain merge makes."""
        spec, entries = self.source.spec, token_bytes(self.source)
        if not (self.source.vocabulary.is_byte_level and self.converted.vocabulary.is_byte_level):
            # Only a text's first word, which has no space before it, is sure to start a piece.
            entries = {
                id: data.decode(errors="replace").encode().removeprefix(b" ")
                for id, data in entries.items()
            }
        yield from entries.values()
        odd = {*self.source.engine.unreachable(), *(id for _, _, id in self.extra_merges())}
        for id in sorted(odd & entries.keys()):
            yield from in_context(entries[id])
        for token in spec.added:
            text = token.text.encode()
            yield from [text] if token.special else in_context(text)

    def _check(
        self, name: str, texts: Iterable[bytes], *, special: bool = False, decode: bool = False
    ) -> CheckCounts:
        def agrees(text: bytes) -> bool:
            ids = try_encode(self.source, text, special)
            if ids != try_encode(self.converted, text, special):
                return False
            # A text that came back whole must still do so.
            if decode and ids and self.source.decode_bytes(ids) == text:
                return self.converted.decode_bytes(ids) == text
            return True

        check = CheckCounts(name)
        self.checks.append(check)
        for text in texts:
            check.texts += 1
            if agrees(text):
                check.agreed += 1
            elif self.mismatch is None:
                short = _shortened(text.decode(errors="surrogateescape"), agrees)
                cuts = (
                    Tokenization.of(t, as_bytes(short), special)
                    for t in (self.source, self.converted)
                )
                self.mismatch = Mismatch(short, *cuts)
        return check


def _shortened(text: str, agrees: Callable[[bytes], bool]) -> str:
    """Drops either end for as long as the difference stays."""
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
