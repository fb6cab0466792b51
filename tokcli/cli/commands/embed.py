"""`tokcli embed`."""

from tokcli.cli.flags import Annotated, argument, command, panel
from tokcli.cli.options import TENSOR_FLAG, Inputs, OneTokenizer, Specials, weights_flag
from tokcli.cli.output import Output, output_flag
from tokcli.cli.text_arguments import texts_and_paths
from tokcli.render import embed as view
from tokcli.tools.embed import api
from tokcli.tools.embed.positions import Scheme
from tokcli.tools.embed.space import Metric

explore_flag = panel("Vectors")


@command(
    formats=("table", "json"),
    without=("path", "threads", "lines", "separator", "data_split", "files_from"),
    common="--tokenizer --weights --neighbors --analogy --output --json",
)
def embed(
    inputs: Inputs,
    weights: Annotated[
        str | None,
        weights_flag(
            "--weights",
            "Read this model: a safetensors file, a folder or a hub ID. Default: that of -t.",
            "MODEL",
        ),
    ] = None,
    tensor: Annotated[str | None, TENSOR_FLAG] = None,
    positions: Annotated[
        Scheme | None,
        explore_flag(
            "--positions", "Apply positions to the vectors: learned, sinusoidal or rope.", "SCHEME"
        ),
    ] = None,
    neighbors: Annotated[
        int,
        explore_flag(
            "--neighbors",
            "Show the N tokens nearest to each token.",
            "N",
            min=0,
            max=api.MAX_NEIGHBORS,
        ),
    ] = 0,
    analogy: Annotated[
        str | None,
        explore_flag(
            "--analogy", 'Find the tokens nearest to a sum such as "king - man + woman".', "WORDS"
        ),
    ] = None,
    similarity: Annotated[
        bool, explore_flag("--similarity", "Show the similarity of every pair of tokens.")
    ] = False,
    metric: Annotated[
        Metric,
        explore_flag(
            "--metric", "Measure similarity by cosine (default), dot or euclidean.", "NAME"
        ),
    ] = "cosine",
    *,
    tokenizer: OneTokenizer,
    specials: Specials,
    destination: Annotated[
        str | None, output_flag("--output -o", "Save the vectors in this .npy file.", "FILE")
    ] = None,
    output: Output,
    paths: Annotated[
        list[str] | None,
        argument("A text or a file. Default: stdin.", "[TEXT|FILE]"),
    ] = None,
) -> None:
    """Follow text to the vectors that a model sees.

    $ tokcli embed -t gpt2 "The quick brown fox" -o vectors.npy
    $ tokcli embed -t gpt2 " Paris" --neighbors 8
    $ tokcli embed -t gpt2 --analogy "king - man + woman"
    $ tokcli embed -t gpt2 "dog bites man" --positions learned --similarity
    """
    has_text = inputs.is_given or analogy is None
    result = api.embed(
        texts_and_paths(inputs) if has_text else None,
        tokenizer,
        weights=weights,
        tensor=tensor,
        positions=positions,
        neighbors=neighbors,
        analogy=analogy,
        similarity=similarity,
        metric=metric,
        output=destination,
        add_special=specials.add_special,
        allow_special=specials.allow_special,
        observer=output.observer,
    )
    output.report(result, view.report)
