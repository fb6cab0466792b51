"""Chooses each document's syntax, and tells where in the document each of its chunks lies."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Literal, NamedTuple

from tokcli.engine.documents.blocks import Location
from tokcli.engine.errors import Message, Option
from tokcli.engine.observer import Observer
from tokcli.tools.chunk.blanks import without_blanks
from tokcli.tools.chunk.chunker import Chunker, Part, RawChunk
from tokcli.tools.chunk.languages import LANGUAGE_OF_EXTENSION, MARKDOWN_EXTENSIONS
from tokcli.tools.chunk.structure import VISIBLE, DoesNotParse, Structure
from tokcli.tools.chunk.structured import StructuredDocument

Syntax = Literal["text", "auto", "markdown", "code"]

MAX_PARSED_BYTES = 16_000_000
_MAX_NOTICES = 5  # of one kind, since any record of a data set may have one


class PlacedChunk(NamedTuple):
    raw: RawChunk
    start_line: int | None = None
    headings: tuple[str, ...] | None = None


class _Position:
    """The end of the text that has been added."""

    def __init__(self) -> None:
        self.chars = self.bytes = 0
        self.line = 1

    def add(self, text: str, following: str = "") -> None:
        self.chars += len(text)
        self.bytes += len(text.encode())
        self.line += text.count("\n") + text.count("\r") - text.count("\r\n")
        if text.endswith("\r") and following.startswith("\n"):
            self.line -= 1


class SyntaxChunker:
    """Cuts documents under a syntax other than "text". `chunker` must count in characters."""

    def __init__(
        self,
        chunker: Chunker,
        syntax: Syntax,
        language: str | None,
        part: Part,
        observer: Observer,
        *,
        in_bytes: bool,
    ) -> None:
        self._chunker, self._syntax, self._language = chunker, syntax, language
        self._part, self._observer, self._in_bytes = part, observer, in_bytes
        self._notices: Counter[str] = Counter()
        if syntax == "code":
            import tokcli.tools.chunk.code  # noqa: F401 (says what to install, before any output)

    def cut(self, location: Location, fragments: Iterator[str]) -> Iterator[PlacedChunk]:
        syntax = self._syntax_of(location)
        if syntax != "text":
            text, is_whole = _read(fragments)
            fragments = chain([text], fragments)
            if not is_whole:
                why = f"is over {MAX_PARSED_BYTES // 1_000_000} MB"
                self._notice(why, f"{location} {why}, so it is chunked as text.")
            elif structure := self._parse(location, text, syntax):
                document = StructuredDocument(self._chunker, text, structure)
                return self._placed(document.cut(self._part), structure, text)
        if self._part == "tail":
            return self._tail_of_text(fragments)
        return self._placed(self._chunker.cut(fragments, self._part), None, "")

    def finish(self) -> None:
        """Sums up the notices that were held back."""
        for kind, count in self._notices.items():
            if (more := count - _MAX_NOTICES) > 0:
                self._observer.notice(f"The same holds for {more:,} more: each {kind}.")

    def _syntax_of(self, location: Location) -> str:
        """A language's name, "markdown", "text", or "code" if the language is to be guessed."""
        source = location.source
        named = LANGUAGE_OF_EXTENSION.get(source.extension)
        if self._syntax == "code":
            return self._language or named or "code"
        if self._syntax == "markdown" or source.extension in MARKDOWN_EXTENSIONS:
            return "markdown"
        if named or self._language:
            return named or self._language or ""
        if (not source.path or source.field) and not self._notices["has no name"]:
            what = "A record's field" if source.field else source.name
            self._notice(
                "has no name",
                Message(
                    "{} has no file name for {} to go by, so it is chunked as text.",
                    what,
                    Option("syntax", "auto"),
                ),
            )
        return "text"

    def _parse(self, location: Location, text: str, syntax: str) -> Structure | None:
        """Each parser is imported only when it is needed, since that is slow."""
        if not text or text.isspace():
            return None
        try:
            if syntax != "markdown":
                return self._parse_code(location, text, syntax)
            from tokcli.tools.chunk.markdown import Markdown

            return Markdown(text)
        except DoesNotParse as error:
            self._notice("does not parse", f"{location} {error}, so it is chunked as text.")
            return None

    def _parse_code(self, location: Location, text: str, syntax: str) -> Structure:
        from tokcli.tools.chunk.code import Code, parse_any_language

        code = parse_any_language(text) if syntax == "code" else Code(text, syntax)
        line = code.check()
        if syntax == "code":
            language = Option("language", metavar="NAME")
            self._notice(
                "has its language guessed",
                Message(
                    "{} is taken for {}. To choose, give {}.", location, code.language, language
                ),
            )
        if line:
            self._notice(
                "parses only in part",
                f"{location} does not parse as {code.language} at its line {line:,}, "
                "so that part is chunked as text.",
            )
        return code

    def _notice(self, kind: str, message: str) -> None:
        self._notices[kind] += 1
        if self._notices[kind] <= _MAX_NOTICES:
            self._observer.notice(message)

    def _placed(
        self, chunks: Iterable[RawChunk], structure: Structure | None, text: str
    ) -> Iterator[PlacedChunk]:
        """`text` is the whole document if it has a structure."""
        position = _Position()
        before = RawChunk(text, 0, 0, 0)
        for chunk in without_blanks(chunks, self._chunker):
            position.add(before.text[: chunk.start - before.start], chunk.text)
            headings: tuple[str, ...] = ()
            if structure:  # an overlap may be the end of another section, so it is passed over
                visible = VISIBLE.search(text, max(chunk.start, before.end), chunk.end)
                headings = structure.headings(visible.start() if visible else chunk.start)
            yield PlacedChunk(self._in_unit(chunk, position.bytes), position.line, headings)
            before = chunk

    def _tail_of_text(self, fragments: Iterable[str]) -> Iterator[PlacedChunk]:
        whole, tail = _Position(), _Position()

        def counted() -> Iterator[str]:
            for fragment in fragments:
                whole.add(fragment)
                yield fragment

        chunk = self._chunker.tail(counted())
        tail.add(chunk.text)
        placed = self._in_unit(chunk, whole.bytes - tail.bytes)
        yield PlacedChunk(placed, whole.line - tail.line + 1, ())

    def _in_unit(self, chunk: RawChunk, start_byte: int) -> RawChunk:
        if not self._in_bytes:
            return chunk
        return chunk._replace(start=start_byte, end=start_byte + len(chunk.text.encode()))


def _read(fragments: Iterator[str]) -> tuple[str, bool]:
    """The text up to the most that is parsed, and whether it is the whole document."""
    held, size = [], 0
    for fragment in fragments:
        held.append(fragment)
        size += len(fragment) if fragment.isascii() else len(fragment.encode())
        if size > MAX_PARSED_BYTES:
            return "".join(held), False
    return "".join(held), True
