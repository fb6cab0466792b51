"""`tokcli.count`.

This is the warm path of the command, so baselines and conversations are imported only when asked
for, and nothing here imports `typing`.
"""

from __future__ import annotations

from tokcli.engine.errors import Message, Option, OptionError
from tokcli.engine.observer import SILENT
from tokcli.tools.common.arguments import KEYWORDS, check_keywords, source_inputs, tokenizer_choice
from tokcli.tools.common.results import ErrorWithResult
from tokcli.tools.count.job import Job
from tokcli.tools.count.options import CountOptions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Mapping, Sequence
    from decimal import Decimal
    from typing import Any, Literal, Unpack

    from tokcli.engine.observer import Observer
    from tokcli.tools.common.keywords import Keywords, Path, SourceLike, TokenizerLike
    from tokcli.tools.count.result import CountResult, CountRow


def count(
    source: SourceLike | None = None,
    tokenizer: TokenizerLike | None = None,
    *,
    model: str | None = None,
    price_in: float | Decimal | None = None,
    price_out: float | Decimal | None = None,
    context: int | str | None = None,
    output_tokens: int | str = 0,
    max: int | str | None = None,
    max_total: int | str | None = None,
    max_cost: float | Decimal | None = None,
    uncounted: Literal["error", "warn"] = "error",
    in_range: Literal["warn", "fail"] = "warn",
    budgets: bool | Path = False,
    save_baseline: Path | None = None,
    baseline: Path | None = None,
    max_growth: str | int | None = None,
    by: Literal["file", "folder", "extension", "document", "model"] | None = None,
    depth: int | None = None,
    sort: bool = False,
    top: int | None = None,
    chat: bool = False,
    usage: bool = False,
    template: Path | None = None,
    add_generation_prompt: bool = False,
    tools: Sequence[Any] | Path | None = None,
    set: Mapping[str, Any] | None = None,
    add_special: bool = False,
    allow_special: bool | Collection[str] = False,
    threads: int | None = None,
    on_document: Callable[[CountRow], None] | None = None,
    observer: Observer = SILENT,
    **options: Unpack[Keywords],
) -> CountResult:
    """Count tokens, price them, and hold them to a budget.

    Args:
        source: A string, which is always text; a path object, which is a file or folder; or an
            iterable of those, which is read lazily. Each string is a document.
        tokenizer: A `Tokenizer`, or anything that `load` takes. By default, that of `model`.
            With neither, each request under `chat` is counted and priced as the model it names.
        model: A name that genai-prices lists. It brings a tokenizer, prices and a context window.
        price_in: US dollars for a million input tokens.
        price_out: US dollars for a million output tokens.
        context: The context window. A document that does not fit in it is a violation.
        output_tokens: Reserve and price a reply of this length to each document.
        max: The most tokens that a document may have.
        max_total: The most tokens that all together may have.
        max_cost: The most US dollars that all together may cost.
        uncounted: What it is, under those three limits, when a request has a part whose tokens
            cannot be known: an "error", or only a reason to "warn".
        in_range: Whether to "warn" or "fail" when a limit lies inside the range of an estimate.
        budgets: Run the `[[budget]]` tables of the project's settings, in place of a `source`.
            True finds them from the working folder. A path names the file, or where to start.
        save_baseline: Save the counts in this file, unless a limit is exceeded.
        baseline: Compare the counts with those saved in this file.
        max_growth: How far a file or the total may exceed `baseline`: "5%", or a number of tokens.
        by: Give a row for each "file" (the default), "folder", "extension", "document", or
            "model", which also counts and prices each request as the model that it names.
        depth: Sum folders down to this level.
        sort: Put the largest row first.
        top: Give only this many rows, the largest.
        chat: The input is conversations in JSON. Count each as the model would be sent it.
        usage: The input is a log of responses. Price the usage that it recorded.
        template: With `chat`: a Jinja file, or the name of a template.
        add_generation_prompt: With `chat`: end with the header of the next reply.
        tools: With `chat`: the tools of conversations that have none, or a JSON file of them.
        set: With `chat`: variables of the template.
        add_special: Count the model's BOS, EOS, CLS or SEP with each document.
        allow_special: Read text such as "<|endoftext|>" as that special token: all of them if
            True, or only those in a set of texts.
        threads: By default, one for each core.
        on_document: Is called with the row of each document, as soon as that has ended.
        observer: Receives progress, notices and warnings.
        **options: How the input is read, such as `lines`, `field` and `glob`, and the keywords of
            `load`.

    Returns:
        The counts. An exceeded limit raises nothing: see `passed` and `violations`.

    Raises:
        ErrorWithResult: A file could not be read, a limit could not be checked, or the baseline
            could not be saved. Its `result` has all that was counted.
        TokcliError: The options make no sense together, the tokenizer cannot be loaded, or there
            is a limit and the input holds no document.

    >>> import tokcli
    >>> tokcli.count("The quick brown fox", "gpt2").total
    4
    >>> from pathlib import Path
    >>> result = tokcli.count(Path("sample_corpora/prose.txt"), "gpt2", price_in=10, max=4000)
    >>> result.total, result.cost, result.passed
    (4552, Decimal('0.04552'), False)
    """
    check_keywords("count", options, KEYWORDS)
    choice = tokenizer_choice(tokenizer, options, model)
    asked = CountOptions(
        price_in=price_in,
        price_out=price_out,
        context=context,
        output_tokens=output_tokens,
        max=max,
        max_total=max_total,
        max_cost=max_cost,
        uncounted=uncounted,
        in_range=in_range,
        save_baseline=save_baseline,
        baseline=baseline,
        max_growth=max_growth,
        by=by,
        depth=depth,
        sort=sort,
        top=top,
        chat=chat,
        usage=usage,
        template=template,
        add_generation_prompt=add_generation_prompt,
        tools=tools,
        set=set or None,
        add_special=add_special,
        allow_special=allow_special,
        threads=threads,
    )
    if budgets is not False:
        from tokcli.tools.count.project import run_budgets

        inputs = source_inputs(() if source is None else source, options)
        inputs = inputs.replace(items=None) if source is None else inputs
        result = run_budgets(budgets, inputs, choice, asked, observer, on_document)
    elif source is None:
        raise OptionError(
            "There is nothing to count. Give a source, or {}.", Option("budgets", True)
        )
    else:
        result = Job(source_inputs(source, options), choice, asked, observer, on_document).run()
    if result.errors:
        raise ErrorWithResult(Message.joined("\n", result.errors), result)
    return result
