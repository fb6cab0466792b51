"""`chunk`."""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Literal, Unpack

from tokcli.engine.documents.reader import Documents
from tokcli.engine.documents.sources import total_size
from tokcli.engine.documents.texts import document_fragments
from tokcli.engine.errors import Option, OptionError, check_choice, check_size
from tokcli.engine.observer import SILENT, Observer
from tokcli.tools.chunk.chunker import Chunker, RawChunk, TooSmall
from tokcli.tools.chunk.result import Chunk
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
        offsets: The unit of each chunk's `start` and `end`.
        add_special: Leave room for the model's own BOS, EOS, CLS or SEP.
        allow_special: Count text such as "<|endoftext|>" as that special token: all of them if
            True, or only those in a set of texts.
        model: Use this model's tokenizer, if `tokenizer` is not given.
        observer: Hears progress, and a warning if the tokenizer loses text.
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
    """
    check_keywords("chunk", options, KEYWORDS - {"raw"})
    max = operator.index(check_size("max", max, 1))
    overlap = operator.index(check_size("overlap", overlap, 0))
    check_choice("offsets", offsets, ("chars", "bytes"))
    if (head and tail) or (overlap and (head or tail)):
        names = map(Option, ("head", "tail", "overlap"))
        raise OptionError("{}, {} and {} exclude each other. Give one.", *names)
    documents = Documents(source_inputs(source, options), threads=1, observer=observer)
    chunker = Chunker(
        tokenizer_choice(tokenizer, options, model).load(observer),
        max,
        overlap=overlap,
        add_special=add_special,
        allow_special=allow_special,
        in_bytes=offsets == "bytes",
    )

    def cut(fragments: Iterable[str]) -> Iterable[RawChunk]:
        if head:
            return [chunker.head(fragments)]
        if tail:
            return [chunker.tail(fragments)]
        return chunker.chunks(fragments)

    def chunks() -> Iterator[Chunk]:
        observer.begin("Chunking", total_size(documents.sources), "B")
        try:
            yield from _cut_documents(documents, cut, offsets)
        finally:
            observer.end()
        chunker.losses.warn(observer)

    return chunks()


def _cut_documents(
    documents: Documents, cut: Callable[[Iterable[str]], Iterable[RawChunk]], unit: str
) -> Iterator[Chunk]:
    for location, fragments in document_fragments(documents):
        name, record = location.source.name, location.record if location.unit else None
        try:
            for index, raw in enumerate(cut(fragments)):
                yield Chunk(*raw, unit, index, name, location.unit, record)
        except TooSmall as error:
            raise OptionError("{}: {}", location, error) from None
