"""`tokcli info`."""

from tokcli.cli.flags import Annotated, Literal, argument, command, panel
from tokcli.cli.options import TENSOR_FLAG, OneTokenizer, weights_flag
from tokcli.cli.output import Output
from tokcli.engine.errors import TokcliError
from tokcli.engine.weights.size import DTYPE_BITS
from tokcli.render.info import listing_text, report
from tokcli.tools.info import api

lookup_flag = panel("Look up")


@command(
    formats=("table", "json"),
    without=("threads",),
    common="--tokenizer --list --search --id --json",
)
def info(
    tokenizer: OneTokenizer,
    output: Output,
    named: Annotated[str | None, argument("The tokenizer, as with -t.", "[REF]")] = None,
    listing: Annotated[
        Literal["vocab", "merges", "special", "names"] | None,
        lookup_flag(
            "--list",
            "List the vocab, merges or special tokens, or the names that -t knows.",
            "WHAT",
        ),
    ] = None,
    search: Annotated[
        str | None, lookup_flag("--search", "Find the tokens that contain this text.", "TEXT")
    ] = None,
    ids: Annotated[
        list[int] | None, lookup_flag("--id", "Show the token with this ID. Repeatable.", "ID")
    ] = None,
    dim: Annotated[
        int | None,
        weights_flag(
            "--dim",
            "Show the size of an embedding matrix of this width.",
            "N",
            min=1,
            max=api.MAX_DIM,
        ),
    ] = None,
    dtype: Annotated[
        str | None,
        weights_flag(
            "--dtype",
            f"The number type for --dim: {', '.join(DTYPE_BITS)}. Default: float16.",
            "TYPE",
        ),
    ] = None,
    weights: Annotated[
        str | None,
        weights_flag(
            "--weights", "Read this model: a safetensors file, a folder or a hub ID.", "MODEL"
        ),
    ] = None,
    tensor: Annotated[str | None, TENSOR_FLAG] = None,
    untrained: Annotated[
        bool, weights_flag("--untrained", "Rank the tokens whose embeddings look least trained.")
    ] = False,
) -> None:
    """Show what a tokenizer is, its vocabulary and its diagnostics.

    $ tokcli info -t gpt2
    $ tokcli info -t gpt2 --search token
    $ tokcli info -t gpt2 --list merges | head
    $ tokcli info -t llama3 --dim 4096 --dtype bfloat16
    $ tokcli info --weights distilbert/distilgpt2 --untrained
    $ tokcli info --list names
    """
    if named is not None:
        if tokenizer.ref is not None:
            raise TokcliError(f"Both -t and {named!r} name a tokenizer. Give one of them.")
        tokenizer.ref = named
        output.check([named])
    result = api.info(
        tokenizer,
        list=listing,
        search=search,
        id=ids or None,
        dim=dim,
        dtype=dtype,
        weights=weights,
        tensor=tensor,
        untrained=untrained,
        observer=output.observer,
    )
    if output.format != "json" and (text := listing_text(result, output.is_colored)):
        output.write(text)
    else:
        output.report(result, report)
