"""`tokcli chunk`."""

from collections.abc import Iterable, Iterator

from tokcli.cli.flags import Annotated, Literal, command, panel
from tokcli.cli.options import Inputs, OneTokenizer, Specials
from tokcli.cli.output import Output, output_flag
from tokcli.engine.errors import TokcliError
from tokcli.render.common.escapes import without_codes
from tokcli.render.common.export import to_json
from tokcli.tools.chunk import api
from tokcli.tools.chunk.result import Chunk

chunk_flag = panel("Chunks")


@command(
    formats=("json", "table", "text"),
    without=("raw", "threads"),
    common="--max --tokenizer --overlap --syntax --output --format",
    reworded=[
        output_flag("--format", "Write json (default), a table, or text with --head or --tail.")
    ],
)
def chunk(
    *,
    max_tokens: Annotated[
        int, chunk_flag("--max", "The most tokens in a chunk. Required.", "N", min=1)
    ],
    overlap: Annotated[
        int,
        chunk_flag(
            "--overlap", "Repeat up to N tokens from the end of the previous chunk.", "N", min=0
        ),
    ] = 0,
    head: Annotated[
        bool, chunk_flag("--head", "Print only the start of each document, as much as fits.")
    ] = False,
    tail: Annotated[
        bool, chunk_flag("--tail", "Print only the end of each document, as much as fits.")
    ] = False,
    syntax: Annotated[
        Literal["text", "auto", "markdown", "code"],
        chunk_flag(
            "--syntax",
            "Cut as text (default), markdown or code, or auto to go by the file's name.",
            "NAME",
        ),
    ] = "text",
    language: Annotated[
        Literal["python", "javascript", "typescript", "tsx", "go", "rust", "java", "c"] | None,
        chunk_flag(
            "--language",
            "The code's language: python, javascript, typescript, tsx, go, rust, java or c.",
            "NAME",
        ),
    ] = None,
    inputs: Inputs,
    tokenizer: OneTokenizer,
    specials: Specials,
    output: Output,
    offsets: Annotated[
        Literal["chars", "bytes"],
        output_flag(
            "--offsets", "Give each chunk's start and end in chars (default) or bytes.", "UNIT"
        ),
    ] = "chars",
    keep: Annotated[
        list[str] | None,
        output_flag(
            "--keep", "Copy these fields of each record to its chunks, as in id,url.", "FIELDS"
        ),
    ] = None,
) -> None:
    """Cut text into chunks that fit a token limit, and print them as JSON Lines.

    $ tokcli chunk -t gpt-4o docs --max 512 --overlap 64
    $ tokcli chunk -t gpt-4o docs src --max 512 --syntax auto
    $ tokcli chunk -t gpt-4o pages.jsonl --field text --max 512 --keep id,url
    $ tokcli chunk -t bert notes.txt --max 256 --add-special --format table
    $ tokcli chunk -t gpt-4o build.log --max 4000 --tail  # the end, as text
    """
    if (head or tail) and not output.format_given:
        output.format = "text"
    if output.format == "text" and not (head or tail):
        raise TokcliError("--format text would run the chunks together. Try --format table.")
    if offsets == "bytes" and output.format != "json":
        raise TokcliError(f"--offsets needs --format json, not {output.format}.")
    if keep and output.format != "json":
        raise TokcliError(f"--keep needs --format json, not {output.format}.")
    chunks = api.chunk(
        inputs,
        tokenizer,
        max=max_tokens,
        overlap=overlap,
        head=head,
        tail=tail,
        syntax=syntax,
        language=language,
        keep=keep,
        offsets=offsets,
        add_special=specials.add_special,
        allow_special=specials.allow_special,
        observer=output.observer,
    )
    if output.format == "table":
        from tokcli.render.chunk import chunk_views  # imports rich

        output.observer.hide_bars()
        output.show_each(chunk_views(chunks, max_tokens))
        return
    if output.format == "text":
        texts = _texts(chunks, output.is_terminal)
    else:
        texts = (to_json(one.to_dict()) + "\n" for one in chunks)
    output.write_each(texts, flush=output.path is None)


def _texts(chunks: Iterable[Chunk], is_terminal: bool) -> Iterator[str]:
    """A record ends in a newline. Whole files are separated by one, so one file gets none."""
    for number, one in enumerate(chunks):
        text = one.text
        if one.record_unit:
            text += "\n"
        elif number:
            text = "\n" + text
        yield without_codes(text, keep="\n\t") if is_terminal else text
