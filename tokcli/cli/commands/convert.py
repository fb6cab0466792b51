"""`tokcli convert`."""

from functools import partial

from tokcli.cli.flags import Annotated, command, panel
from tokcli.cli.options import (
    Inputs,
    OneTokenizer,
)
from tokcli.cli.output import Output, output_flag
from tokcli.engine.conversion import convert as tool
from tokcli.engine.conversion.convert import Target
from tokcli.engine.documents.reader import Documents
from tokcli.render import convert as view
from tokcli.render.common.layout import Drawing
from tokcli.tools.common.destinations import check_not_tokenizer, check_output

conversion_flag = panel("Conversion")


@command(formats=("table", "json"), without=("path", "text", "raw"))
def convert(
    *,
    to: Annotated[
        Target | None,
        conversion_flag(
            "--to", "hf, tiktoken or sentencepiece. Default: as -o is named.", "FORMAT"
        ),
    ] = None,
    paths: Annotated[
        list[str] | None,
        conversion_flag("--check", "Prove it on this corpus too. Repeatable.", "PATH"),
    ] = None,
    lossy: Annotated[bool, conversion_flag("--lossy", "Write it even if IDs differ.")] = False,
    tokenizer: OneTokenizer,
    inputs: Inputs,
    destination: Annotated[str, output_flag("--output -o", "The new file or folder.", "PATH")],
    output: Output,
) -> None:
    """Change a tokenizer's format, and prove that its IDs stay the same.

    $ tokcli convert -t cl100k_base --to hf -o cl100k/
    $ tokcli convert -t gpt2 --to tiktoken -o gpt2.tiktoken
    $ tokcli convert -t tokenizer.json --to sentencepiece -o my.model --check corpus.txt
    """
    check_output("output", destination, paths or (), inputs, makes_folders=True)
    corpus = Documents(inputs, threads=output.threads, observer=output.observer) if paths else None
    source = tokenizer.load(output.observer)
    conversion = tool.convert(source, destination, to, corpus)
    check_not_tokenizer(source.name, conversion.paths)
    writes = conversion.exact or lossy
    if writes:
        conversion.write(output.observer)
        for note in conversion.notes:
            output.observer.notice(note)
    if output.format == "json":
        output.write_json(view.as_json(conversion, writes))
    else:
        output.show(Drawing(partial(view.report, conversion, writes)))
    if not writes:
        raise conversion.refusal("--lossy writes it anyway")
