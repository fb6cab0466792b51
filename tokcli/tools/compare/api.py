"""`tokcli.compare`."""

import os
from dataclasses import replace
from decimal import Decimal
from typing import Unpack

from tokcli.engine.errors import Option, OptionError, check_range
from tokcli.engine.metrics import BoundTokenizer
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.pricing import find_pricing
from tokcli.tools.common.arguments import KEYWORDS, check_keywords, tokenizer_choices
from tokcli.tools.common.keywords import Keywords, Path, SourceLike, TokenizerLike, TokenizersLike
from tokcli.tools.common.named_inputs import named_documents, named_inputs
from tokcli.tools.compare.reading import compare_documents
from tokcli.tools.compare.result import CompareResult
from tokcli.tools.compare.vocabularies import overlaps


def compare(
    source: SourceLike | None,
    tokenizers: TokenizersLike | TokenizerLike | None = None,
    *,
    model: str | None = None,
    relative_to: Path | None = None,
    shared: bool = False,
    same: bool = False,
    price_in: float | Decimal | None = None,
    price_out: float | Decimal | None = None,
    context: int | None = None,
    output_tokens: int = 0,
    add_special: bool = False,
    allow_special: bool = False,
    threads: int | None = None,
    observer: Observer = SILENT,
    **options: Unpack[Keywords],
) -> CompareResult:
    """Compare tokenizers over texts and languages, or as vocabularies.

    Args:
        source: A string, which is always text; a path object, which is a file or a folder; or an
            iterable of those. Each file is one input. So is each text in a list or a tuple, and it
            is named by itself. Any other iterable is read lazily, and a run of strings in it is
            one input. None, with `shared`, compares the vocabularies alone.
        tokenizers: A list, of `Tokenizer`s or of anything that `load` takes.
        model: Use this model's prices and context window, and without `tokenizers` its tokenizer.
        relative_to: For translations of one text, the input to measure the others against: its
            name, its path, or its file's name with or without the extension.
        shared: Count the tokens and IDs that each pair of vocabularies shares.
        same: Treat the comparison as a check that all IDs agree, and so refuse one that could not
            fail. The answer is `result.same`; IDs that differ raise nothing.
        price_in: US dollars for a million input tokens.
        price_out: US dollars for a million output tokens.
        context: The context window, in tokens.
        output_tokens: Reserve and price a reply of this length to each document.
        add_special: Add each model's BOS, EOS, CLS or SEP to each document.
        allow_special: Read text such as "<|endoftext|>" as that special token.
        threads: How many to use. The default is one for each core.
        observer: Receives progress, notices and warnings.
        **options: How to read the input, such as `lines` or `field`, and the keywords of `load`.

    Returns:
        Each tokenizer's figures on each input and in total, and where the IDs first differ.

    Raises:
        TokcliError: An input or a tokenizer cannot be read, `relative_to` names no one input,
            `same` or `shared` has fewer than two tokenizers, or `same` has no text.

    >>> import tokcli
    >>> result = tokcli.compare("Tokenizers disagree on 12345.", ["gpt2", "smollm2"])
    >>> [(one.tokenizer.name, one.stats.tokens, one.best) for one in result.results]
    [('gpt2', 7, True), ('smollm2', 11, False)]
    >>> tokcli.compare(None, ["gpt2", "smollm2"], shared=True).overlaps[0].shared
    36961
    """
    check_keywords("compare", options, KEYWORDS)
    check_range("threads", threads, 1)
    choices = tokenizer_choices(tokenizers, options, model)
    if (same or shared) and len(choices.refs) < 2:
        raise OptionError(
            "{} needs two tokenizers or more. Give {} for each.",
            Option("same" if same else "shared", True),
            Option("tokenizer"),
        )
    documents = None
    if source is not None:
        documents = named_documents(named_inputs(source, options), threads, observer)
    elif same or relative_to or not shared:
        raise OptionError(
            "There is no source. Only {} alone works without one.", Option("shared", True)
        )
    pricing = find_pricing(
        model,
        price_in=price_in,
        price_out=price_out,
        context=context,
        output_tokens=output_tokens,
        observer=observer,
    )
    loaded = choices.load(observer)

    if documents is None:
        result = CompareResult(tuple(loaded))
    else:
        bound_tokenizers = [BoundTokenizer(one, allow_special, add_special) for one in loaded]
        reference = None if relative_to is None else os.fspath(relative_to)
        result = compare_documents(bound_tokenizers, documents, reference, pricing)
    if same and not result.totals[0].stats.bytes:
        raise OptionError(
            "{} has no text to check: the input is empty. Name some files.", Option("same", True)
        )
    return replace(result, overlaps=overlaps(loaded) if shared else (), checks_same=same)
