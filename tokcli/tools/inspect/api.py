"""`tokcli.inspect`."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple, Unpack

from tokcli.engine.errors import Option, OptionError, check_choice, check_range, check_size
from tokcli.engine.metrics import BoundTokenizer
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.runtime.allowed import check_allowed
from tokcli.engine.runtime.encoding import Losses
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.util.buffers import as_bytes
from tokcli.tools.common.arguments import KEYWORDS, check_keywords, tokenizer_choice
from tokcli.tools.common.keywords import Keywords, SourceLike, TokenizerLike
from tokcli.tools.common.named_inputs import named_documents, named_inputs
from tokcli.tools.inspect.excerpt import ALL_TOKENS
from tokcli.tools.inspect.explain import DEFAULT_NBEST, Explainer
from tokcli.tools.inspect.reading import inspect_documents
from tokcli.tools.inspect.result import VIEWS, InspectResult, View

MAX_NBEST = 100
MAX_EXPLAINED_BYTES = 20_000


class Listing(NamedTuple):
    """How many tokens are listed if the caller chooses none."""

    max_whole_bytes: int  # of an input up to this size, all
    rows: int  # of a larger one, this many
    is_minimum: bool = False  # the caller's `rows` can only add to these


DEFAULT_LISTING = Listing(1_000_000, 50)


def inspect(
    source: SourceLike,
    tokenizer: TokenizerLike | None = None,
    *,
    view: View | Sequence[View] | None = None,
    words: bool = False,
    bytes: bool = False,
    explain: bool = False,
    nbest: int | None = None,
    summary: bool = False,
    start: int | str = 0,
    rows: int | str | None = None,
    all: bool = False,
    model: str | None = None,
    add_special: bool = False,
    allow_special: bool | Collection[str] = False,
    threads: int | None = None,
    observer: Observer = SILENT,
    _listing: Listing = DEFAULT_LISTING,  # the command line lists fewer for a screen
    **options: Unpack[Keywords],
) -> InspectResult:
    """See how a tokenizer cuts a text, and why.

    The statistics cover the whole input, which is read once. Up to 1 MB every token is listed,
    and above that the first 50, unless `start`, `rows` or `all` chooses others.

    Args:
        source: A string, which is always text; a path object, which is a file or a folder; or an
            iterable of those. Each member of a list or a tuple is one input, and a text there is
            named by itself. Any other iterable is read lazily.
        tokenizer: A `Tokenizer`, or anything that `load` takes.
        view: The parts to draw in a terminal: "text", "tokens" or "stats". The result has them
            as `views`, and holds the same data whichever they are.
        words: Add each word with its tokens to `to_dict()`.
        bytes: Add each character with its code point, bytes and tokens to `to_dict()`.
        explain: Give each stage, and the model's reason for each token. For up to 20,000 bytes.
        nbest: Explain, with this many of a Unigram model's best segmentations in place of 5.
        summary: Add the summary to `to_dict()` even for an input of 4,000 bytes or less.
        start: List from this token on, counting from 0.
        rows: List this many tokens.
        all: List every token, up to 2,000,000.
        model: Without `tokenizer`, use this model's.
        add_special: Add the model's BOS, EOS, CLS or SEP to each document.
        allow_special: Read text such as "<|endoftext|>" as that special token: all of them if
            True, or only those in a set of texts.
        threads: How many to use. The default is one for each core.
        observer: Receives progress, notices and warnings.
        **options: How to read the input, such as `lines` or `field`, and the keywords of `load`.

    Returns:
        The listed tokens with their offsets, the statistics, and a summary.

    Raises:
        TokcliError: The input or the tokenizer cannot be read, `start` is past the end, there is
            too much to explain or to list, or `nbest` is given for a model other than Unigram.

    >>> import tokcli
    >>> result = tokcli.inspect("An unaffable cat", "bert")
    >>> [[token.text for token in word.tokens] for word in result.words]
    [['an'], ['una', '##ffa', '##ble'], ['cat']]
    >>> from pathlib import Path
    >>> result = tokcli.inspect(Path("sample_corpora/prose.txt"), "gpt2", rows=3)
    >>> len(result.tokens), result.is_complete, result.stats.lossless
    (3, False, True)
    """
    check_keywords("inspect", options, KEYWORDS)
    check_range("nbest", nbest, 1, MAX_NBEST)
    start = check_size("start", start, 0)
    rows = check_size("rows", rows, 1)
    check_range("threads", threads, 1)
    views = [view] if isinstance(view, str) else list(view or VIEWS)
    for one in views:
        check_choice("view", one, VIEWS)
    if rows and all:
        raise OptionError(
            "{} and {} disagree. Give one of them.", Option("rows"), Option("all", True)
        )
    choice = tokenizer_choice(tokenizer, options, model)
    documents = named_documents(named_inputs(source, options), threads, observer)
    loaded = choice.load(observer)
    bound = BoundTokenizer(loaded, check_allowed(loaded, allow_special), add_special)
    if nbest and bound.tokenizer.model != "unigram":
        raise OptionError(
            "{} needs a Unigram model, and {} is {}. Use {}.",
            Option("nbest"),
            bound.tokenizer.name,
            bound.tokenizer.model,
            Option("explain", True),
        )

    explain = explain or nbest is not None
    max_whole_bytes = _listing.max_whole_bytes
    if explain:
        max_whole_bytes = MAX_EXPLAINED_BYTES
    elif start or all or (rows and not _listing.is_minimum):
        max_whole_bytes = 0
    if rows and _listing.is_minimum:
        rows = max(rows, _listing.rows)
    wanted = token_window(start, rows, all, _listing.rows)
    result = inspect_documents(bound, documents, wanted, max_whole_bytes, refuse_large=explain)
    result = replace(result, skipped_files=documents.skipped_files)
    stats = result.stats
    if start and start >= stats.tokens:
        raise OptionError(
            "{} is past the end: the token count is {}.",
            Option("start", start),
            f"{stats.tokens:,}",
        )
    Losses(stats.unknown, stats.dropped).warn(observer)

    if explain:
        explainer = Explainer(bound)
        explained = (explainer.explain(one, nbest or DEFAULT_NBEST) for one in result.aligned_texts)
        result = replace(result, explanations=tuple(explained))
    if not allow_special:
        found = (_spelled_special(bound.tokenizer, one.text) for one in result.aligned_texts)
        result = replace(result, spelled_special=next(filter(None, found), None))
    if words or bytes or explain:
        views.append("tokens")
    if summary:
        views.append("stats")
    return replace(
        result,
        shows_words=words,
        shows_characters=bytes,
        shows_summary=summary or result.is_large,
        views=tuple(one for one in VIEWS if one in views),
    )


def token_window(start: int, rows: int | None, all: bool, default_rows: int) -> range:
    """The numbers of the tokens that these keywords of `inspect` choose."""
    if all:
        return range(start, start + len(ALL_TOKENS))
    return range(start, start + min(rows or default_rows, len(ALL_TOKENS)))


def _spelled_special(tokenizer: Tokenizer, text: str) -> str | None:
    """The first special token that `allow_special` would find in `text`."""
    data = as_bytes(text)
    allowed = tokenizer.encode(data, allow_special=True)
    if allowed == tokenizer.encode(data):
        return None
    spellings = {id: spelling for spelling, id in tokenizer.special_tokens.items()}
    return next(
        (spellings[id] for id in allowed if id in spellings and spellings[id] in text), None
    )
