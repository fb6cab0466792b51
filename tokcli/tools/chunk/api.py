"""`chunk`."""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Literal, Unpack, get_args

from tokcli.engine.documents.blocks import Location
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents
from tokcli.engine.documents.sources import total_size
from tokcli.engine.documents.texts import document_fragments
from tokcli.engine.errors import Option, OptionError, check_choice, check_size
from tokcli.engine.observer import SILENT, Observer
from tokcli.tools.chunk.chunker import Chunker, Part, TooSmall
from tokcli.tools.chunk.keep import Keep
from tokcli.tools.chunk.languages import LanguageName
from tokcli.tools.chunk.result import Chunk
from tokcli.tools.chunk.syntax import PlacedChunk, Syntax, SyntaxChunker
from tokcli.tools.common.arguments import KEYWORDS, check_keywords, source_inputs, tokenizer_choice
from tokcli.tools.common.keywords import Keywords, SourceLike, TokenizerLike


def chunk(
    source: SourceLike,
    tokenizer: TokenizerLike | None = None,
    *,
    max: int | str,
    overlap: int | str = 0,
    head: bool = False,
    tail: bool = False,
    syntax: Syntax = "text",
    language: LanguageName | None = None,
    keep: str | Iterable[str] | None = None,
    offsets: Literal["chars", "bytes"] = "chars",
    add_special: bool = False,
    allow_special: bool | Collection[str] = False,
    model: str | None = None,
    observer: Observer = SILENT,
    **options: Unpack[Keywords],
) -> Iterator[Chunk]:
    """Cut text to a token limit: at paragraphs if possible, then at sentences, then at words.

    The arguments are checked and the tokenizer is loaded at once. The input is read as the chunks
    are taken, so it may be larger than memory.

    Args:
        source: A string, which is the text itself; a path object; or an iterable of those.
        tokenizer: A `Tokenizer`, or anything that `load` takes.
        max: The most tokens that a chunk may have when it is encoded alone.
        overlap: Repeat up to this many tokens of the chunk before.
        head, tail: Give only the start, or only the end, of each document.
        syntax: "markdown" cuts by sections and "code" by the syntax tree, and "auto" chooses by
            each file's name. These give each chunk its `start_line` and `headings`.
        language: The language of code that no file name tells. Without it, it is guessed.
        keep: Fields of each record to copy to its chunks' `fields`, such as `["id", "url"]`.
            "KEY=FIELD" gives one another key.
        offsets: The unit of each chunk's `start` and `end`.
        add_special: Leave room for the model's own BOS, EOS, CLS or SEP.
        allow_special: Count text such as "<|endoftext|>" as that special token: all of them if
            True, or only those in a set of texts.
        model: Use this model's tokenizer, if `tokenizer` is not given.
        observer: Hears progress, a notice of a document that is not parsed, and a warning if the
            tokenizer loses text.
        options: How the input is read, such as `lines` or `field`, and the keywords of `load`.

    Returns:
        An iterator of each document's chunks, in order. `document[chunk.start:chunk.end]` is a
        chunk's text, and without `overlap` the chunks join to give the document. In that document a
        pair of surrogates has become one character, and a lone one U+FFFD.

    Raises:
        TokcliError: The options conflict, or a file is missing. While iterating: the input is
            damaged, or one character takes more than `max` tokens.

    >>> import tokcli
    >>> [chunk.text for chunk in tokcli.chunk("One two. Three four five.", "gpt2", max=4)]
    ['One two. ', 'Three four five.']
    >>> page = "# Tea\\n\\nBoil water.\\n\\n## Green\\n\\nLet it cool first.\\n"
    >>> [chunk.headings for chunk in tokcli.chunk(page, "gpt2", max=16, syntax="markdown")]
    [('Tea',), ('Tea', 'Green')]
    """
    check_keywords("chunk", options, KEYWORDS - {"raw"})
    max = operator.index(check_size("max", max, 1))
    overlap = operator.index(check_size("overlap", overlap, 0))
    check_choice("offsets", offsets, ("chars", "bytes"))
    if (head and tail) or (overlap and (head or tail)):
        names = map(Option, ("head", "tail", "overlap"))
        raise OptionError("{}, {} and {} exclude each other. Give one.", *names)
    _check_syntax(syntax, language)
    kept = Keep(keep, observer)
    inputs = source_inputs(source, options).replace(offers_raw=False)
    documents = Documents(_keeping(inputs, kept), threads=1, observer=observer)
    chunker = Chunker(
        tokenizer_choice(tokenizer, options, model).load(observer),
        max,
        overlap=overlap,
        add_special=add_special,
        allow_special=allow_special,
        in_bytes=offsets == "bytes" and syntax == "text",
    )
    part: Part = "all"
    if head or tail:
        part = "head" if head else "tail"
    by_syntax = SyntaxChunker(
        chunker, syntax, language, part, observer, in_bytes=offsets == "bytes"
    )

    def cut(location: Location, fragments: Iterator[str]) -> Iterable[PlacedChunk]:
        if syntax == "text":
            return map(PlacedChunk, chunker.cut(fragments, part))
        return by_syntax.cut(location, fragments)

    def chunks() -> Iterator[Chunk]:
        observer.begin("Chunking", total_size(documents.sources), "B")
        try:
            yield from _cut_documents(documents, cut, offsets, kept)
        finally:
            observer.end()
        by_syntax.finish()
        chunker.losses.warn(observer)

    return chunks()


def _check_syntax(syntax: str, language: str | None) -> None:
    check_choice("syntax", syntax, get_args(Syntax))
    if language is not None:
        check_choice("language", language, get_args(LanguageName))
        if syntax not in ("code", "auto"):
            raise OptionError("{} needs {}.", Option("language"), Option("syntax", "code"))


def _keeping(inputs: InputOptions, kept: Keep) -> InputOptions:
    if not kept.fields:
        return inputs
    if not inputs.reads_records:
        raise OptionError(
            "{} copies the fields of records. Name the one that holds the text, as in {}.",
            Option("keep"),
            Option("field", "text"),
        )
    return inputs.replace(kept=dict.fromkeys(kept.fields.values()))


def _cut_documents(
    documents: Documents,
    cut: Callable[[Location, Iterator[str]], Iterable[PlacedChunk]],
    unit: str,
    kept: Keep,
) -> Iterator[Chunk]:
    for location, fragments in document_fragments(documents):
        place = location.source.name, location.unit, location.record if location.unit else None
        fields = kept.values(location)
        try:
            for index, (raw, line, headings) in enumerate(cut(location, fragments)):
                yield Chunk(*raw, unit, index, *place, line, headings, fields.copy())
        except TooSmall as error:
            raise OptionError("{}: {}", location, error) from None
