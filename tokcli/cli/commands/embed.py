"""`tokcli embed`."""

import numpy as np

from tokcli.cli.flags import Annotated, argument, command, panel
from tokcli.cli.options import (
    Inputs,
    OneTokenizer,
    Specials,
)
from tokcli.cli.output import Output, output_flag
from tokcli.cli.text_arguments import texts_and_paths
from tokcli.engine.documents.texts import one_text
from tokcli.engine.errors import TokcliError
from tokcli.engine.runtime.encoding import Losses
from tokcli.engine.util.files import AtomicFile
from tokcli.engine.weights.locate import open_weights, weights_of
from tokcli.render.common.layout import Drawing
from tokcli.render.embed import Report
from tokcli.tools.common.destinations import check_output
from tokcli.tools.common.named_inputs import named_documents
from tokcli.tools.embed import embedding as tool
from tokcli.tools.embed.positions import Scheme
from tokcli.tools.embed.space import EmbeddingSpace, Metric

model_flag = panel("Model")
explore_flag = panel("Explore")

_ANALOGY_RESULTS = 5
_MAX_TEXT_BYTES = 4_000_000  # bytes
_MAX_JSON_VALUES = 1 << 22  # values


@command(formats=("table", "json"), without=("path", "threads", "lines", "separator"))
def embed(
    inputs: Inputs,
    weights: Annotated[
        str | None,
        model_flag(
            "--weights", "A safetensors file, folder or hub ID. Default: that of -t.", "MODEL"
        ),
    ] = None,
    tensor: Annotated[
        str | None, model_flag("--tensor", "The matrix, if its name is unusual.", "NAME")
    ] = None,
    positions: Annotated[
        Scheme | None, model_flag("--positions", "learned, sinusoidal or rope.", "SCHEME")
    ] = None,
    neighbors: Annotated[
        int, explore_flag("--neighbors", "Show each token's N nearest.", "N", min=0, max=1000)
    ] = 0,
    analogy: Annotated[
        str | None, explore_flag("--analogy", 'A sum such as "king - man + woman".', "WORDS")
    ] = None,
    similarity: Annotated[
        bool, explore_flag("--similarity", "Compare each token with each.")
    ] = False,
    metric: Annotated[
        Metric, explore_flag("--metric", "cosine (default), dot or euclidean.", "NAME")
    ] = "cosine",
    *,
    tokenizer: OneTokenizer,
    specials: Specials,
    destination: Annotated[
        str | None, output_flag("--output -o", "Save the vectors, as .npy.", "FILE")
    ] = None,
    output: Output,
    paths: Annotated[
        list[str] | None,
        argument("A text or a file. None, or -, is stdin.", "[TEXT|FILE]"),
    ] = None,
) -> None:
    """Follow text to the vectors that a model sees.

    $ tokcli embed -t gpt2 "The quick brown fox" -o vectors.npy
    $ tokcli embed -t gpt2 " Paris" --neighbors 8
    $ tokcli embed -t gpt2 --analogy "king - man + woman"
    $ tokcli embed -t gpt2 "dog bites man" --positions learned --similarity
    """
    has_text = bool(inputs.paths) or inputs.text is not None or analogy is None
    if not has_text and (destination or positions or similarity):
        raise TokcliError("-o, --positions and --similarity need a text. Give one in quotes.")
    if destination is not None:
        check_output("output", destination, [tokenizer.ref, weights, *inputs.arguments], inputs)
        if destination.endswith((".safetensors", ".json")):
            raise TokcliError("-o names a NumPy file, such as vectors.npy. For JSON, use --json.")
    observer = output.observer
    chosen = tokenizer.load(observer)
    text = (
        one_text(named_documents(texts_and_paths(inputs), 1, observer), _MAX_TEXT_BYTES)
        if has_text
        else None
    )
    ref = weights_of(chosen.name) if weights is None else weights
    model = open_weights(ref, tensor, tokenizer.offline, observer)
    model.check_fit(chosen, tokenizer.offline)
    space, found, solved = EmbeddingSpace(chosen, model), None, None

    if text is not None:
        encoded = chosen.engine.encode_block(text, allow_special=specials.allow_special)
        Losses(encoded.unknown, encoded.dropped).warn(observer)
        prefix, suffix = chosen.frame(specials.add_special)
        ids = [*prefix, *memoryview(encoded.ids).cast("I"), *suffix]
        if not ids:
            raise TokcliError('The text has no tokens. Give one, as in "The quick brown fox".')
        if output.format == "json" and not destination:
            tool.check_length(
                ids, _MAX_JSON_VALUES // space.size.dim, "fit in JSON. Save them with -o"
            )
        found = tool.embed(
            space,
            ids,
            positions=positions,
            neighbors=neighbors,
            similarity=similarity,
            metric=metric,
        )
    if analogy is not None:
        solved = space.analogy(analogy, neighbors or _ANALOGY_RESULTS, metric)
    if found and destination:
        with AtomicFile(destination) as file:
            np.save(file, found.vectors)
    report = Report(space, metric, positions, found, solved, destination)
    if output.format == "json":
        output.write_json(report.as_json())
    else:
        output.show(Drawing(report.lines))
