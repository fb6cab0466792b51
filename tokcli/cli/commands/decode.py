"""`tokcli decode`."""

import os

from tokcli.cli.flags import Annotated, argument, command
from tokcli.cli.options import Inputs, OneTokenizer, input_flag, special_flag
from tokcli.cli.output import Output, output_flag
from tokcli.engine.documents.locations import named_source
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.sources import (
    KEYBOARD_NOTICE,
    STDIN,
    Source,
    text_source,
)
from tokcli.engine.errors import TokcliError
from tokcli.engine.ids.readers import FORMATS
from tokcli.engine.runtime.readings import Readings
from tokcli.tools.decode import api

_IDS = "Token IDs, files of them, or a manifest that pack wrote. Default: stdin."
_FOR_TEXT_ONLY = (
    *("lines", "separator", "field", "input_format", "skip_bad", "raw", "newlines"),
    *("glob", "hidden", "no_ignore", "data_split", "files_from"),
)


@command(
    formats=FORMATS,
    without=_FOR_TEXT_ONLY,
    dashed_arguments=True,
    common="--tokenizer --output --lines --skip-special",
    reworded=[
        input_flag(
            "--format", "The format of the IDs to read: ids (default), json, u16, u32 or npy."
        ),
        input_flag("--json", "Read the IDs as JSON. The output is still text."),
    ],
)
def decode(
    tokenizer: OneTokenizer,
    output: Output,
    inputs: Inputs,
    paths: Annotated[list[str] | None, argument(_IDS, "[ID|FILE]...")] = None,
    text: Annotated[
        str | None, input_flag("--text", "Use these IDs as the input, in place of a file.", "TEXT")
    ] = None,
    end_lines: Annotated[bool, output_flag("--lines", "End each document with a newline.")] = False,
    skip_special: Annotated[
        bool, special_flag("--skip-special", "Leave out special tokens.")
    ] = False,
) -> None:
    """Turn token IDs back into text. Only a terminal gets a newline added at the end.

    $ tokcli decode -t gpt2 464 2068 7586 21831
    $ tokcli decode -t gpt2 "[464, 2068]"
    $ tokcli encode --lines notes.txt | tokcli decode --lines
    $ tokcli decode --format npy ids.npy -o corpus.txt
    $ tokcli decode shards/web.manifest.json --skip-special --lines
    """
    sources = _sources(paths or [], text, output.format, tokenizer.offline)
    loaded = Readings.load(lambda: tokenizer.load(output.observer), output.observer)
    if sources[0].name == STDIN and os.isatty(0):
        output.observer.notice(KEYBOARD_NOTICE)
    texts = api.decode(
        sources,
        loaded,
        format=output.format,
        charset=inputs.charset,
        lines=end_lines,
        skip_special=skip_special,
        observer=output.observer,
    )
    if output.is_terminal:
        from tokcli.render.decode import for_terminal

        texts = for_terminal(texts)
    output.formats = ()  # they are the input's, and the output is always text
    with output.open() as file:
        for data in texts:
            file.write(data)
            file.flush()


def _sources(arguments: list[str], text: str | None, format: str, offline: bool) -> list[Source]:
    """The arguments are IDs if none is a file and some look like IDs. Otherwise they are files."""
    for word in arguments:
        if word.startswith("-") and word.lstrip("-")[:1].isalpha():
            raise TokcliError(f"No such option: {word}\nSee tokcli decode --help.")
    if not any(map(os.path.exists, arguments)) and any(map(_looks_like_ids, arguments)):
        text = " ".join(arguments)
    if text is None:
        # Binary IDs may start as compressed data does, so for them only the name tells.
        reading = InputOptions(raw=format not in ("ids", "json"), offline=offline)
        return [named_source(path, reading) for path in arguments or ["-"]]
    if format not in ("ids", "json"):
        raise TokcliError(f"--format {format} is for files. Drop it to decode IDs as arguments.")
    return [text_source(text, "<arguments>")]


def _looks_like_ids(argument: str) -> bool:
    opens_list = argument.startswith(("[", "(", "{", "tensor(", "array("))
    return opens_list or (argument != "-" and not argument.strip("0123456789-,[]() \t\r\n"))
