"""`tokcli.info`."""

from __future__ import annotations

import os
from collections.abc import Iterable
from operator import index
from typing import Literal, Unpack, get_args

from tokcli.engine.errors import Message, Option, OptionError, check_choice, check_range
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.weights.size import DTYPE_BITS, MatrixSize
from tokcli.tools.common.arguments import LOAD_KEYWORDS, as_list, check_keywords, tokenizer_choice
from tokcli.tools.common.choice import NoTokenizer, TokenizerChoice
from tokcli.tools.common.keywords import LoadKeywords, Path, TokenizerLike
from tokcli.tools.info import listings
from tokcli.tools.info.description import describe
from tokcli.tools.info.result import InfoResult

Listing = Literal["vocab", "merges", "special", "names"]

MAX_DIM = 2**31


def info(
    tokenizer: TokenizerLike | None = None,
    *,
    list: Listing | None = None,
    search: str | None = None,
    id: int | Iterable[int] | None = None,
    dim: int | None = None,
    dtype: str | None = None,
    weights: Path | None = None,
    tensor: str | None = None,
    untrained: bool = False,
    model: str | None = None,
    observer: Observer = SILENT,
    **options: Unpack[LoadKeywords],
) -> InfoResult:
    """Describe a tokenizer, or look up its tokens.

    Give at most one of `list`, `search`, `id`, `dim` and `untrained`.

    Args:
        tokenizer: A `Tokenizer`, or anything that `load` takes.
        list: "vocab", "merges" or "special"; or "names", for the names that `load` knows, which
            needs no tokenizer.
        search: Find the tokens that hold this text. Case is ignored unless it has a capital.
        id: Look up this ID, or each of these.
        dim: Also size an embedding matrix of this width.
        dtype: That matrix's type, such as "bfloat16". The default is "float16".
        weights: A safetensors file, model folder or hub ID, whose own matrix is then sized. Without
            `tokenizer`, its tokenizer is used. It needs the `embed` extra.
        tensor: The name of the embedding matrix, if it is unusual.
        untrained: Rank the tokens whose rows look least trained, in `weights` or else in the
            tokenizer's model. This is a heuristic.
        model: Use this model's tokenizer.
        observer: Receives progress, notices and warnings.
        options: The keywords of `load`.

    Returns:
        A result with `tokens`, `merges`, `names` or `untrained` if that was asked for, or else
        `description`.

    Raises:
        TokcliError: The tokenizer cannot be loaded, lacks the ID or has no merges, the weights
            are missing, damaged or another tokenizer's, or the options do not go together.

    >>> import tokcli
    >>> tokcli.info("gpt2").description.model_summary
    'BPE with 50,000 merges'
    >>> [token.text for token in tokcli.info("gpt2", search="Fox").tokens]
    [' Fox', 'Fox']
    >>> tokcli.info("gpt2", dim=768).embeddings.parameters
    38597376
    """
    check_keywords("info", options, LOAD_KEYWORDS)
    check_choice("list", list, get_args(Listing))
    check_range("dim", dim, 1, MAX_DIM)
    of_weights = {"untrained": True} if untrained else {"weights": weights}
    _check_one_question(list=list, search=search, id=id, dim=dim, **of_weights)
    if tensor is not None and weights is None and not untrained:
        raise OptionError("{} goes with {}.", Option("tensor"), Option("weights"))
    if dtype is not None and (dim is None or dtype not in DTYPE_BITS):
        raise OptionError(
            "{} goes with {}, and is one of {}.",
            Option("dtype"),
            Option("dim"),
            ", ".join(DTYPE_BITS),
        )
    if list == "names":
        return InfoResult(names=listings.known_names())

    choice = tokenizer_choice(tokenizer, options, model)
    if untrained or weights is not None:
        return _with_weights(choice, weights, tensor, untrained, observer)
    loaded = choice.load(observer)
    if list == "merges":
        return InfoResult(tokenizer=loaded, merges=listings.merges(loaded))
    if list == "vocab":
        return InfoResult(tokenizer=loaded, tokens=listings.entries(loaded))
    if list == "special":
        special_ids = sorted(set(loaded.special_tokens.values()))
        return InfoResult(tokenizer=loaded, tokens=listings.entries(loaded, special_ids))
    if id is not None:
        ids = map(index, as_list(id))
        return InfoResult(tokenizer=loaded, tokens=listings.entries(loaded, ids))
    if search is not None:
        found = listings.search(loaded, search)
        if not found:
            observer.notice(f"No token of {loaded.name} holds {search!r}.")
        return InfoResult(tokenizer=loaded, tokens=found)
    # A matrix has a row for each ID up to the highest, used or not.
    matrix = MatrixSize.of(loaded.max_id + 1, index(dim), dtype or "float16") if dim else None
    return InfoResult(tokenizer=loaded, description=describe(loaded), embeddings=matrix)


def _with_weights(
    choice: TokenizerChoice,
    ref: Path | None,
    tensor: str | None,
    untrained: bool,
    observer: Observer,
) -> InfoResult:
    # These import NumPy, which is slow.
    from tokcli.engine.weights.locate import open_weights, weights_of
    from tokcli.tools.info.untrained import find_untrained

    if ref is not None and choice.ref is None and choice.model is None:
        weights = open_weights(os.fspath(ref), tensor, choice.offline, observer)
        own = weights.own_tokenizer(choice.offline)
        loaded = choice.replace(ref=own).load(observer, allow_builtin=False)
    else:
        try:
            loaded = choice.load(observer, allow_builtin=False)
        except NoTokenizer:
            example = Option("weights", "distilbert/distilgpt2")
            raise OptionError("{} needs a model, as in {}.", Option("untrained"), example) from None
        name = weights_of(loaded) if ref is None else os.fspath(ref)
        weights = open_weights(name, tensor, choice.offline, observer)
    weights.check_fit(loaded, choice.offline, reads_only=True)
    rows, dim = weights.embeddings.shape
    matrix = MatrixSize.of(rows, dim, weights.embeddings.float_type)
    if not untrained:
        return InfoResult(tokenizer=loaded, description=describe(loaded), embeddings=matrix)
    found = find_untrained(loaded, weights, choice.offline, observer)
    return InfoResult(tokenizer=loaded, embeddings=matrix, untrained=found)


def _check_one_question(**questions: object) -> None:
    given = [Option(name) for name, value in questions.items() if value is not None]
    if len(given) > 1:
        raise OptionError(
            "{} ask for different things. Give one of them.", Message.joined(" and ", given)
        )
