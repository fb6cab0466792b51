"""`tokcli decode`."""

from typing import Annotated

from typer import Argument

from tokcli.cli.jobs import decode as job
from tokcli.cli.options import command, input_flag, output_flag, special_flag
from tokcli.cli.settings import Output, TokenizerChoice
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.ids.readers import FORMATS


@command(formats=FORMATS, dashed_arguments=True)
def decode(
    tokenizer: TokenizerChoice,
    output: Output,
    paths: Annotated[
        list[str] | None,
        Argument(
            help="IDs, files of them, or a manifest of pack. None, or -, is stdin.",
            metavar="[ID|FILE]...",
            show_default=False,
        ),
    ] = None,
    text: Annotated[str | None, input_flag("--text", "Read these IDs.", "TEXT")] = None,
    charset: Annotated[
        str | None, input_flag("--charset", "The input's character set, if not UTF-8.", "NAME")
    ] = None,
    lines: Annotated[bool, output_flag("--lines", "End each document with a newline.")] = False,
    skip_special: Annotated[bool, special_flag("--skip-special", "Drop control tokens.")] = False,
) -> None:
    """Turn token IDs back into text. Like cat, it adds nothing.

    $ tokcli decode -t gpt2 464 2068 7586 21831
    $ tokcli decode -t gpt2 "[464, 2068]"
    $ tokcli encode --lines notes.txt | tokcli decode --lines
    $ tokcli decode --format npy ids.npy -o corpus.txt
    $ tokcli decode shards/web.manifest.json --skip-special --lines
    """
    inputs = InputOptions(paths, text=text, charset=charset)
    job.decode(inputs, tokenizer, output, lines=lines, skip_special=skip_special)
