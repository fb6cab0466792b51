"""`tokcli extend`."""

from tokcli.cli.flags import Annotated, command, panel
from tokcli.cli.options import (
    CHAT_TEMPLATE_FLAG,
    SPECIAL_FILE_FLAG,
    SPECIAL_FLAG,
    TENSOR_FLAG,
    Inputs,
    OneTokenizer,
    special_flag,
    weights_flag,
)
from tokcli.cli.output import LOSSY_FLAG, NEW_TOKENIZER_FLAG, Output
from tokcli.render import extend as view
from tokcli.tools.extend import api
from tokcli.tools.extend.result import Init

named_flag = panel("Tokens by name")
corpus_flag = panel("Tokens from a corpus")

Texts = list[str] | None


@command(
    formats=("table", "json"),
    without=("path", "text", "raw", "no_ignore"),
    common="--tokenizer --output --add --special --corpus --new --weights --json",
)
def extend(
    *,
    add: Annotated[
        Texts, named_flag("--add", "Add this word or phrase as a token. Repeatable.", "TOKEN")
    ] = None,
    special: Annotated[Texts, SPECIAL_FLAG] = None,
    add_file: Annotated[
        Texts,
        named_flag("--add-file", "Read one --add from each line of this file. Repeatable.", "FILE"),
    ] = None,
    special_file: Annotated[Texts, SPECIAL_FILE_FLAG] = None,
    portable: Annotated[
        bool, named_flag("--portable", "Add words in a form that llama.cpp also produces.")
    ] = False,
    rename: Annotated[
        Texts,
        special_flag(
            "--rename", "Rename a reserved token, and keep its ID. Repeatable.", "OLD=NEW"
        ),
    ] = None,
    chat_template: Annotated[str | None, CHAT_TEMPLATE_FLAG] = None,
    pad_to: Annotated[
        int | None,
        named_flag(
            "--pad-to",
            "Add reserved tokens until the size is a multiple of N.",
            "N",
            min=1,
            max=api.MAX_PAD_TO,
        ),
    ] = None,
    paths: Annotated[
        Texts,
        corpus_flag("--corpus", "Learn new tokens from this file or folder. Repeatable.", "PATH"),
    ] = None,
    new: Annotated[
        int | None,
        corpus_flag(
            "--new", "Learn up to N tokens from --corpus.", "N", min=1, max=api.MAX_NEW_TOKENS
        ),
    ] = None,
    script: Annotated[
        str | None,
        corpus_flag(
            "--script",
            "Learn only this Unicode script, or any. Default: the corpus's main one.",
            "NAME",
        ),
    ] = None,
    min_count: Annotated[
        int | None,
        corpus_flag(
            "--min-count", "Learn no token that occurs fewer than N times. Default: 2.", "N", min=1
        ),
    ] = None,
    eval: Annotated[
        Texts,
        corpus_flag("--eval", "Measure the result on this held-out text. Repeatable.", "PATH"),
    ] = None,
    weights: Annotated[
        str | None,
        weights_flag(
            "--weights", "Also write a copy of this model, with a row for each new token.", "MODEL"
        ),
    ] = None,
    init: Annotated[
        Init | None,
        weights_flag(
            "--init",
            "Start a new row as the mean (default) of its old tokens' rows, or as random.",
            "HOW",
        ),
    ] = None,
    seed: Annotated[
        int,
        weights_flag(
            "--seed", "Make --init random repeatable with this seed. Default: 0.", "N", min=0
        ),
    ] = 0,
    tensor: Annotated[str | None, TENSOR_FLAG] = None,
    tokenizer: OneTokenizer,
    inputs: Inputs,
    destination: Annotated[str, NEW_TOKENIZER_FLAG],
    lossy: Annotated[bool, LOSSY_FLAG] = False,
    output: Output,
) -> None:
    """Add tokens to a tokenizer, and keep every ID that it has.

    $ tokcli extend -t gpt2 --add CRISPR --special "pad=<|pad|>" -o extended.json
    $ tokcli extend -t gpt2 --corpus tamil.txt --new 2000 -o gpt2-tamil/
    $ tokcli extend -t gpt2 --add-file terms.txt --weights distilbert/distilgpt2 -o model/
    $ tokcli extend -t base/ --weights base/ --chat-template chatml --pad-to 64 -o chat/
    """
    result = api.extend(
        tokenizer,
        destination,
        add=add,
        special=special,
        add_file=add_file,
        special_file=special_file,
        portable=portable,
        rename=rename,
        chat_template=chat_template,
        pad_to=pad_to,
        corpus=inputs,
        new=new,
        script=script,
        min_count=min_count,
        eval=eval or None,
        weights=weights,
        init=init,
        seed=seed,
        tensor=tensor,
        lossy=lossy,
        threads=output.threads,
        observer=output.observer,
    )
    output.report(result, view.report)
