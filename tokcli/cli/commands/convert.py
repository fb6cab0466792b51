"""`tokcli convert`."""

from tokcli.cli.flags import Annotated, command, panel
from tokcli.cli.options import Inputs, OneTokenizer
from tokcli.cli.output import Output, output_flag
from tokcli.engine.conversion.targets import Target
from tokcli.render import convert as view
from tokcli.tools.common.results import ErrorWithResult
from tokcli.tools.convert import api

conversion_flag = panel("Conversion")


@command(
    formats=("table", "json"),
    without=("path", "text", "raw"),
    common="--tokenizer --output --to --check --json",
)
def convert(
    *,
    to: Annotated[
        Target | None,
        conversion_flag(
            "--to",
            "hf, tiktoken, sentencepiece or gguf. By default the name of -o decides.",
            "FORMAT",
        ),
    ] = None,
    paths: Annotated[
        list[str] | None,
        conversion_flag(
            "--check", "Also verify the IDs on this file or folder. Repeatable.", "PATH"
        ),
    ] = None,
    lossy: Annotated[
        bool, conversion_flag("--lossy", "Write it even if the format changes some IDs.")
    ] = False,
    tokenizer: OneTokenizer,
    inputs: Inputs,
    destination: Annotated[
        str, output_flag("--output -o", "Save to this file or folder. Required.", "PATH")
    ],
    output: Output,
) -> None:
    """Change a tokenizer's format, and verify that its IDs stay the same.

    $ tokcli convert -t cl100k_base --to hf -o cl100k/
    $ tokcli convert -t gpt2 --to tiktoken -o gpt2.tiktoken
    $ tokcli convert -t tokenizer.json --to sentencepiece -o my.model --check corpus.txt
    $ tokcli convert -t smollm2 -o smollm2.gguf
    """
    try:
        result = api.convert(
            tokenizer,
            destination,
            to=to,
            check=inputs if inputs.names_files else None,
            lossy=lossy,
            threads=output.threads,
            observer=output.observer,
        )
    except ErrorWithResult as refusal:
        output.report(refusal.result, view.report)
        raise
    output.report(result, view.report)
