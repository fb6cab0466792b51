"""`tokcli.embed`."""

from __future__ import annotations

import os
from collections.abc import Collection
from itertools import islice
from typing import Unpack, get_args

import numpy as np

from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.texts import one_text
from tokcli.engine.errors import Option, OptionError, TokcliError, check_choice, check_range
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.runtime.encoding import encode_documents
from tokcli.engine.util.files import AtomicFile
from tokcli.engine.weights.locate import open_weights, weights_of
from tokcli.tools.common.arguments import KEYWORDS, check_keywords, tokenizer_choice
from tokcli.tools.common.destinations import check_output
from tokcli.tools.common.keywords import Keywords, Path, SourceLike, TokenizerLike
from tokcli.tools.common.named_inputs import named_documents, named_inputs
from tokcli.tools.embed.embedding import embed_ids
from tokcli.tools.embed.positions import Scheme
from tokcli.tools.embed.result import EmbedResult
from tokcli.tools.embed.space import EmbeddingSpace, Metric, pairwise_scores

MAX_NEIGHBORS = 1000
_MAX_TEXT_BYTES = 4_000_000
_MAX_VALUES = 1 << 26  # tokens × dimension
_MAX_COMPARED_TOKENS = 1024
_ANALOGY_RESULTS = 5


class _JsonReport(Option):
    """The command's flag for JSON. In Python it is no keyword, but a method of the result."""

    def __str__(self) -> str:
        return "the result's to_dict()"


def embed(
    source: SourceLike | None,
    tokenizer: TokenizerLike | None = None,
    *,
    weights: Path | None = None,
    tensor: str | None = None,
    positions: Scheme | None = None,
    neighbors: int = 0,
    analogy: str | None = None,
    similarity: bool = False,
    metric: Metric = "cosine",
    output: Path | None = None,
    add_special: bool = False,
    allow_special: bool | Collection[str] = False,
    model: str | None = None,
    observer: Observer = SILENT,
    **options: Unpack[Keywords],
) -> EmbedResult:
    """Look up a text's tokens in a model's embedding matrix. It needs the `embed` extra.

    Args:
        source: One text. A string is always text, and a path object is a file. It may be None
            with `analogy`.
        tokenizer: A `Tokenizer`, or anything that `load` takes.
        weights: A safetensors file, model folder or hub ID. The default is the tokenizer's model.
        tensor: The name of the embedding matrix, if it is unusual.
        positions: Apply "learned", "sinusoidal" or "rope" positions to the vectors.
        neighbors: Find this many nearest tokens for each token, by their rows without positions.
        analogy: A sum of words, such as "king - man + woman", to find the nearest tokens to.
        similarity: Score each token's vector against each.
        metric: "cosine", "dot" or "euclidean".
        output: Save the vectors to this file, as .npy.
        add_special: Add the model's own BOS, EOS, CLS or SEP.
        allow_special: Read text such as "<|endoftext|>" as that special token: all of them if
            True, or only those in a set of texts.
        model: Use this model's tokenizer, if `tokenizer` is None.
        observer: Hears of downloads and warnings.
        **options: The keywords of `load`, and those that say how `source` is read, but for
            `lines` and `separator`.

    Returns:
        The vectors, as a NumPy array, with whatever else was asked for.

    Raises:
        TokcliError: The text is empty or too long, or the weights are missing, damaged or those of
            another tokenizer.

    >>> import tokcli
    >>> tokcli.embed("The quick brown fox", "gpt2").vectors.shape
    (4, 768)
    >>> tokcli.embed(None, "gpt2", analogy="king - man + woman").analogy.results[0].text
    ' queen'
    """
    check_keywords("embed", options, KEYWORDS - {"data_split", "files_from", "lines", "separator"})
    check_choice("positions", positions, get_args(Scheme))
    check_choice("metric", str(metric), get_args(Metric))
    check_range("neighbors", neighbors, 0, MAX_NEIGHBORS)
    if source is None and analogy is None:
        raise OptionError("There is nothing to embed. Give a text, or {}.", Option("analogy"))
    if source is None and (output or positions or similarity):
        names = map(Option, ("output", "positions", "similarity"))
        raise OptionError("{}, {} and {} need a text. Give one in quotes.", *names)
    inputs = named_inputs(() if source is None else source, options)
    if inputs.items is not None and not isinstance(inputs.items, list | tuple):
        # The output is checked against the paths in a list. A second item is already an error.
        inputs = inputs.replace(items=list(islice(inputs.items, 2)))
    choice = tokenizer_choice(tokenizer, options, model)
    weights = None if weights is None else os.fspath(weights)
    if output is not None:
        output = os.fspath(output)
        _check_output(output, [choice.name, weights], inputs)

    loaded = choice.load(observer)
    text = documents = None
    if source is not None:
        documents = named_documents(inputs, 1, observer)
        text = one_text(documents, _MAX_TEXT_BYTES)
    name = weights_of(loaded) if weights is None else weights
    model_weights = open_weights(name, tensor, choice.offline, observer)
    model_weights.check_fit(loaded, choice.offline, reads_only=True)
    space = EmbeddingSpace(loaded, model_weights)

    ids: tuple[int, ...] = ()
    if text is not None:
        prefix, suffix = loaded.frame(add_special)
        encoding = encode_documents(
            loaded.engine, text, allow_special=allow_special, prefix=prefix, suffix=suffix
        )
        encoding.losses.warn(observer)
        ids = tuple(encoding.ids)
        _check_length(len(ids), space.size.dim, is_compared=bool(neighbors or similarity))
    embedding = embed_ids(space, ids, positions)
    vectors = embedding.vectors
    nearest = space.neighbors(ids, neighbors, metric) if ids and neighbors else ()
    solved = None
    if analogy is not None:
        solved = space.analogy(analogy, neighbors or _ANALOGY_RESULTS, metric)
    result = EmbedResult(
        tokenizer=loaded,
        weights=model_weights.name,
        tensor=model_weights.embeddings.name,
        size=space.size,
        metric=metric,
        positions=positions,
        ids=ids,
        vectors=vectors,
        neighbors=nearest,
        similarity=pairwise_scores(vectors, vectors, metric) if similarity else None,
        cosine_when_reversed=embedding.cosine_when_reversed,
        reversed_vectors=embedding.reversed_vectors,
        analogy=solved,
        path=output,
        skipped_files=documents.skipped_files if documents else (),
    )
    if output is not None:
        with AtomicFile(output) as file:
            np.save(file, vectors)
    return result


def _check_output(output: str, other_reads: list[str | None], inputs: InputOptions) -> None:
    paths = [os.fspath(item) for item in inputs.items or () if isinstance(item, os.PathLike)]
    check_output("output", output, [*other_reads, *inputs.arguments, *paths], inputs)
    if output.endswith((".safetensors", ".json")):
        raise OptionError(
            "{} names a NumPy file, such as vectors.npy. For JSON, use {}.",
            Option("output"),
            _JsonReport("json"),
        )


def _check_length(tokens: int, dim: int, *, is_compared: bool) -> None:
    if not tokens:
        raise TokcliError('The text has no tokens. Give one, as in "The quick brown fox".')
    limits = {"embedded": _MAX_VALUES // dim}
    if is_compared:
        limits["compared"] = _MAX_COMPARED_TOKENS
    for action, limit in limits.items():
        if tokens > limit:
            raise TokcliError(
                f"The text has {tokens:,} tokens, and at most {limit:,} are {action}. "
                "Give a shorter one."
            )
