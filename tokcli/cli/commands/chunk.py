"""`tokcli chunk`."""

from collections.abc import Callable, Iterable, Iterator

from tokcli.cli.flags import Annotated, Literal, command, panel
from tokcli.cli.options import (
    Inputs,
    OneTokenizer,
    Specials,
)
from tokcli.cli.output import Output, output_flag
from tokcli.engine.documents.blocks import Location
from tokcli.engine.documents.reader import Documents
from tokcli.engine.documents.sources import total_size
from tokcli.engine.documents.texts import document_fragments
from tokcli.engine.errors import TokcliError
from tokcli.engine.runtime.encoding import Losses
from tokcli.render.common.escapes import visible
from tokcli.render.common.export import to_json
from tokcli.tools.chunk.chunker import Chunker, RawChunk, TooSmall

# A chunk's place, its number there, the chunk, and how much of it the one before also holds.
Records = Iterable[tuple[Location, int, RawChunk, int]]

limit_flag = panel("Limit")


@command(formats=("json", "table", "text"), without=("raw", "threads"))
def chunk(
    *,
    most: Annotated[int, limit_flag("--max", "The most tokens in a chunk.", "N", min=1)],
    overlap: Annotated[
        int, limit_flag("--overlap", "Repeat up to N tokens of the chunk before.", "N", min=0)
    ] = 0,
    head: Annotated[bool, limit_flag("--head", "Print only the start that fits.")] = False,
    tail: Annotated[bool, limit_flag("--tail", "Print only the end that fits.")] = False,
    inputs: Inputs,
    tokenizer: OneTokenizer,
    specials: Specials,
    output: Output,
    offsets: Annotated[
        Literal["chars", "bytes"],
        output_flag("--offsets", "Count spans in chars (default) or bytes.", "UNIT"),
    ] = "chars",
) -> None:
    """Cut text to a token limit, at paragraphs, then sentences, then words. Prints JSON Lines.

    $ tokcli chunk -t gpt-4o docs --max 512 --overlap 64
    $ tokcli chunk -t bert notes.txt --max 256 --add-special --format table
    $ tokcli chunk -t gpt-4o build.log --max 4000 --tail  # the end, as text
    """
    if head + tail + bool(overlap) > 1:
        raise TokcliError("--head, --tail and --overlap exclude each other. Give one.")
    if (head or tail) and not output.format_given:
        output.format = "text"
    if output.format == "text" and not (head or tail):
        raise TokcliError("--format text would run the chunks together. Try --format table.")
    if offsets == "bytes" and output.format != "json":
        raise TokcliError(f"--offsets needs --format json, not {output.format}.")
    documents = Documents(inputs, threads=1, observer=output.observer)
    chunker = Chunker(
        tokenizer.load(output.observer),
        most,
        overlap=overlap,
        add_special=specials.add_special,
        allow_special=specials.allow_special,
        in_bytes=offsets == "bytes",
    )
    truncate = chunker.head if head else chunker.tail
    records = _records(
        documents, (lambda text: [truncate(text)]) if head or tail else chunker.chunks
    )
    if output.format == "table":
        from tokcli.render.chunk import chunk_view

        output.observer.hide_bars()
        output.show_each(chunk_view(*record, most) for record in records)
    else:
        lines = _texts(records, output) if output.format == "text" else _json(records, offsets)
        with output.open() as file:
            file.writelines(map(str.encode, lines))
    Losses(chunker.unknown, chunker.dropped).warn(output.observer)


def _records(documents: Documents, cut: Callable[[Iterable[str]], Iterable[RawChunk]]) -> Records:
    documents.observer.begin("Chunking", total_size(documents.sources), "B")
    for place, pieces in document_fragments(documents):
        done = 0
        try:
            for index, piece in enumerate(cut(pieces)):
                yield place, index, piece, max(done - piece.start, 0)
                done = piece.end
        except TooSmall as error:
            raise TokcliError(f"{place}: {error}") from None
    documents.observer.end()


def _json(records: Records, unit: str) -> Iterator[str]:
    for place, index, piece, _ in records:
        about = {"unit": unit, **place.to_dict("input"), "index": index}
        yield to_json(piece._asdict() | about) + "\n"


def _texts(records: Records, output: Output) -> Iterator[str]:
    """One text gets nothing added. A line keeps its line end, and others are parted by one."""
    for number, (place, _, piece, _) in enumerate(records):
        text = piece.text + "\n" if place.unit else "\n" * bool(number) + piece.text
        yield visible(text, keep="\n\t") if output.is_terminal else text
