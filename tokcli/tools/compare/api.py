"""`tokcli.compare`."""

import os
from collections.abc import Collection, Iterable
from contextlib import ExitStack
from dataclasses import replace
from decimal import Decimal
from tempfile import TemporaryFile
from typing import Unpack

from tokcli.engine.errors import Option, OptionError, check_range, check_size
from tokcli.engine.formats.limits import MAX_TOKENS
from tokcli.engine.metrics import BoundTokenizer
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.runtime.allowed import check_allowed
from tokcli.tools.common.arguments import KEYWORDS, as_list, check_keywords, tokenizer_choices
from tokcli.tools.common.choice import TokenizerChoices
from tokcli.tools.common.keywords import Keywords, Path, SourceLike, TokenizerLike, TokenizersLike
from tokcli.tools.common.named_inputs import named_documents, named_inputs
from tokcli.tools.compare.algorithms import parse_algorithms, train_each
from tokcli.tools.compare.models import find_pricings, load_named
from tokcli.tools.compare.reading import compare_documents
from tokcli.tools.compare.result import CompareResult
from tokcli.tools.compare.vocabularies import overlaps


def compare(
    source: SourceLike | None,
    tokenizers: TokenizersLike | TokenizerLike | None = None,
    *,
    model: str | Iterable[str] | None = None,
    algo: str | Iterable[str] | None = None,
    vocab: int | str | None = None,
    ids: bool = False,
    all: bool = False,
    relative_to: Path | None = None,
    metrics: bool = False,
    shared: bool = False,
    same: bool = False,
    price_in: float | Decimal | None = None,
    price_out: float | Decimal | None = None,
    context: int | str | None = None,
    output_tokens: int | str = 0,
    add_special: bool = False,
    allow_special: bool | Collection[str] = False,
    threads: int | None = None,
    observer: Observer = SILENT,
    _for_page: bool = False,  # the command line shows more of the cuts on a page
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
            Each of a list of several has its own tokenizer, prices and window, after `tokenizers`.
        algo: Train a tokenizer by each of these algorithms on nine tenths of `source`, and compare
            all tokenizers on the rest: "char", "word", "bpe", "wordpiece", "unigram", "all" for
            those five, or "shortest", in a list or with commas. `source` is then read as `train`
            reads it. Nothing is saved.
        vocab: The size of those vocabularies. The default suits the corpus, from 500 to 32,000.
        ids: Put the cuts, with their IDs, in `to_dict()`.
        all: Keep the cuts of all the input, up to 2,000,000 tokens, and put them in `to_dict()`.
        relative_to: For translations of one text, the input to measure the others against: its
            name, its path, or its file's name with or without the extension.
        metrics: Also measure vocabulary use, how regularly numbers split, and the Gini coefficient
            across the inputs: of their tokens with `relative_to`, and otherwise of tokens per byte.
        shared: Count the tokens and IDs that each pair of vocabularies shares.
        same: Treat the comparison as a check that all IDs agree, and so refuse one that could not
            fail. The answer is `result.same`; IDs that differ raise nothing.
        price_in: US dollars for a million input tokens.
        price_out: US dollars for a million output tokens.
        context: The context window, in tokens.
        output_tokens: Reserve and price a reply of this length to each document.
        add_special: Add each model's BOS, EOS, CLS or SEP to each document.
        allow_special: Read text such as "<|endoftext|>" as that special token: all of them if
            True, or only those in a set of texts.
        threads: How many to use. The default is one for each core.
        observer: Receives progress, notices and warnings.
        **options: How to read the input, such as `lines` or `field`, and the keywords of `load`.

    Returns:
        Each tokenizer's figures on each input and in total, and where the IDs first differ.

    Raises:
        TokcliError: An input or a tokenizer cannot be read, `relative_to` names no one input,
            `same` or `shared` has fewer than two tokenizers, `same` has no text, or `algo` has too
            little.

    >>> import tokcli
    >>> result = tokcli.compare("Tokenizers disagree on 12345.", ["gpt2", "smollm2"])
    >>> [(one.tokenizer.name, one.stats.tokens, one.best) for one in result.results]
    [('gpt2', 7, True), ('smollm2', 11, False)]
    >>> tokcli.compare(None, ["gpt2", "smollm2"], shared=True).overlaps[0].shared
    36961
    >>> from pathlib import Path
    >>> result = tokcli.compare(Path("sample_corpora/prose.txt"), algo="word,bpe", vocab=500)
    >>> [(one.tokenizer.name, one.stats.unknown > 0) for one in result.results]
    [('word', True), ('bpe', False)]
    """
    check_keywords("compare", options, KEYWORDS)
    check_range("threads", threads, 1)
    vocab = check_size("vocab", vocab, 1, MAX_TOKENS)
    algorithms, models = parse_algorithms(algo), list(dict.fromkeys(as_list(model)))
    choices = tokenizer_choices(tokenizers, options)
    only_model = models[0] if len(models) == 1 else None
    choices = TokenizerChoices(choices.refs, choices.shared.replace(model=only_model))
    named = len(choices.refs) + len(models) if len(models) > 1 else len(choices.refs or models)
    if (same or shared) and named + len(algorithms) < 2:
        raise OptionError(
            "{} needs two tokenizers or more. Give {} for each.",
            Option("same" if same else "shared", True),
            Option("tokenizer"),
        )
    if algorithms:
        _check_training(relative_to, None if named else choices)
    elif vocab is not None:
        raise OptionError(
            "{} sizes the tokenizers that {} trains. Add that, or drop it.",
            Option("vocab"),
            Option("algo", "all"),
        )
    documents = None
    if source is not None:
        inputs = named_inputs(source, options)
        inputs = inputs.as_data_set() if algorithms else inputs
        documents = named_documents(inputs, threads, observer)
    elif same or relative_to or algorithms or metrics or not shared:
        raise OptionError(
            "There is no source. Only {} alone works without one.", Option("shared", True)
        )
    costs = {
        "price_in": price_in,
        "price_out": price_out,
        "context": context,
        "output_tokens": output_tokens,
    }
    pricing, own_pricings = find_pricings(models, costs, observer)
    loaded = load_named(choices, own_pricings, observer) if named or not algorithms else []
    if documents is None:
        return CompareResult(tuple(loaded), overlaps=overlaps(loaded))

    pricings = [pricing] * (len(loaded) - len(own_pricings)) + own_pricings
    pricings += [pricing] * len(algorithms)
    training, listing = None, documents.sources
    with ExitStack() as files:
        if algorithms:
            spool = TemporaryFile()  # noqa: SIM115
            files.callback(spool.raw.close)  # a flush would fail again on a full disk
            training, documents = train_each(algorithms, vocab, documents, spool)
            loaded += training.tokenizers
        bound_tokenizers = [
            BoundTokenizer(one, check_allowed(one, allow_special), add_special) for one in loaded
        ]
        reference = None if relative_to is None else os.fspath(relative_to)
        result = compare_documents(
            bound_tokenizers,
            documents,
            pricings,
            relative_to=reference,
            aligns_all=all,
            for_page=_for_page,
            with_metrics=metrics,
        )
    if same and not result.totals[0].stats.bytes:
        raise OptionError(
            "{} has no text to check: the input is empty. Name some files.", Option("same", True)
        )
    return replace(
        result,
        pricing=pricing,
        models=tuple(own_pricings),
        training=training,
        overlaps=overlaps(loaded) if shared else (),
        checks_same=same,
        skipped_files=listing.skipped_files,
        shows_ids=ids,
        shows_all=all,
    )


def _check_training(relative_to: Path | None, unused: TokenizerChoices | None) -> None:
    """Refuses what means nothing beside `algo`. `unused` is given if no tokenizer is loaded."""
    if relative_to is not None:
        raise OptionError(
            "{} needs whole translations, and {} measures only a tenth of the input. Give one.",
            Option("relative_to"),
            Option("algo"),
        )
    for name in ("split", "pattern", "expect"):
        if unused and getattr(unused.shared, name) is not None:
            raise OptionError(
                "{} is for a tokenizer that is loaded, and {} trains by each algorithm's defaults."
                "\nDrop it, or train a tokenizer first and give it with {}.",
                Option(name),
                Option("algo"),
                Option("tokenizer"),
            )
