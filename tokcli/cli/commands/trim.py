"""`tokcli trim`."""

from tokcli.cli.flags import Annotated, command, panel
from tokcli.cli.options import TENSOR_FLAG, Inputs, OneTokenizer, weights_flag
from tokcli.cli.output import LOSSY_FLAG, NEW_TOKENIZER_FLAG, Output
from tokcli.render import trim as view
from tokcli.tools.trim import api

keep_flag = panel("Trimming")

Texts = list[str] | None


@command(
    formats=("table", "json"),
    without=("path", "text", "raw", "no_ignore"),
    common="--tokenizer --corpus --output --vocab --weights --json",
)
def trim(
    *,
    paths: Annotated[
        Texts,
        keep_flag(
            "--corpus", "Keep the tokens that this file or folder needs. Repeatable.", "PATH"
        ),
    ] = None,
    vocab: Annotated[
        int | None,
        keep_flag(
            "--vocab --vocab-size",
            "The vocabulary's size, special tokens included. Default: what the corpus needs.",
            "N",
        ),
    ] = None,
    drop_characters: Annotated[
        bool,
        keep_flag("--drop-characters", "Also drop the single characters that the corpus lacks."),
    ] = False,
    eval: Annotated[
        Texts, keep_flag("--eval", "Measure the result on this held-out text. Repeatable.", "PATH")
    ] = None,
    weights: Annotated[
        str | None,
        weights_flag(
            "--weights", "Also write a copy of this model, with only the rows that stay.", "MODEL"
        ),
    ] = None,
    tensor: Annotated[str | None, TENSOR_FLAG] = None,
    tokenizer: OneTokenizer,
    inputs: Inputs,
    destination: Annotated[str, NEW_TOKENIZER_FLAG],
    lossy: Annotated[bool, LOSSY_FLAG] = False,
    output: Output,
) -> None:
    """Drop the tokens that a corpus does not need, and their rows in a model.

    $ tokcli trim -t gpt2 --corpus corpus.txt -o small/
    $ tokcli trim -t gpt2 --corpus corpus.txt --vocab 8k --eval dev.txt -o small/
    $ tokcli trim --weights model/ --corpus corpus.txt -o small/
    """
    result = api.trim(
        tokenizer,
        destination,
        corpus=inputs,
        vocab=vocab,
        drop_characters=drop_characters,
        eval=eval or None,
        weights=weights,
        tensor=tensor,
        lossy=lossy,
        threads=output.threads,
        observer=output.observer,
    )
    output.report(result, view.report)
