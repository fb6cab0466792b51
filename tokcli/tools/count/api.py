"""`tokcli.count`.

This is the warm path of the command, so baselines and conversations are imported only when asked
for, and nothing here imports `typing`.
"""

from __future__ import annotations

import os
import sys

from tokcli.engine.documents.listing import Listing, find_sources
from tokcli.engine.errors import (
    Message,
    Option,
    OptionError,
    TokcliError,
    check_choice,
    check_range,
    check_size,
)
from tokcli.engine.observer import SILENT
from tokcli.engine.pricing import exact_dollars, find_pricing, is_proxy_tokenizer, own_tokenizer
from tokcli.tools.common.arguments import KEYWORDS, check_keywords, source_inputs, tokenizer_choice
from tokcli.tools.common.results import ErrorWithResult
from tokcli.tools.count.budget import Budget
from tokcli.tools.count.counter import FileCounts, count_texts
from tokcli.tools.count.result import CountResult
from tokcli.tools.count.rows import RowBuilder, largest_first

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Mapping
    from decimal import Decimal
    from typing import Any, Unpack

    from tokcli.engine.documents.options import InputOptions
    from tokcli.engine.documents.sources import Source
    from tokcli.engine.observer import Observer
    from tokcli.engine.tokenizer import Tokenizer
    from tokcli.tools.chat.templating import TemplateLike, Templating, ToolsLike
    from tokcli.tools.common.choice import TokenizerChoice
    from tokcli.tools.common.keywords import Keywords, Path, SourceLike, TokenizerLike
    from tokcli.tools.count.result import Grouping


def count(
    source: SourceLike,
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
    save_baseline: Path | None = None,
    baseline: Path | None = None,
    max_growth: str | int | None = None,
    by: Grouping | None = None,
    depth: int | None = None,
    sort: bool = False,
    top: int | None = None,
    chat: bool = False,
    template: TemplateLike | None = None,
    add_generation_prompt: bool = False,
    tools: ToolsLike | None = None,
    set: Mapping[str, Any] | None = None,
    add_special: bool = False,
    allow_special: bool | Collection[str] = False,
    threads: int | None = None,
    observer: Observer = SILENT,
    **options: Unpack[Keywords],
) -> CountResult:
    """Count tokens, price them, and hold them to a budget.

    Args:
        source: A string, which is always text; a path object, which is a file or folder; or an
            iterable of those, which is read lazily. Each string is a document.
        tokenizer: A `Tokenizer`, or anything that `load` takes. By default, that of `model`.
        model: A name that genai-prices lists. It brings a tokenizer, prices and a context window.
        price_in: US dollars for a million input tokens.
        price_out: US dollars for a million output tokens.
        context: The context window. A document that does not fit in it is a violation.
        output_tokens: Reserve and price a reply of this length to each document.
        max: The most tokens that a document may have.
        max_total: The most tokens that all together may have.
        max_cost: The most US dollars that all together may cost.
        save_baseline: Save the counts in this file, unless a limit is exceeded.
        baseline: Compare the counts with those saved in this file.
        max_growth: How far a file or the total may exceed `baseline`: "5%", or a number of tokens.
        by: Give a row for each "file" (the default), "folder", "extension" or "document".
        depth: Sum folders down to this level.
        sort: Put the largest row first.
        top: Give only this many rows, the largest.
        chat: The input is conversations in JSON. Count each as the model would be sent it.
        template: With `chat`: a Jinja file, or the name of a template.
        add_generation_prompt: With `chat`: end with the header of the next reply.
        tools: With `chat`: the tools of conversations that have none, or a JSON file of them.
        set: With `chat`: variables of the template.
        add_special: Count the model's BOS, EOS, CLS or SEP with each document.
        allow_special: Read text such as "<|endoftext|>" as that special token: all of them if
            True, or only those in a set of texts.
        threads: By default, one for each core.
        observer: Receives progress, notices and warnings.
        **options: How the input is read, such as `lines`, `field` and `glob`, and the keywords of
            `load`.

    Returns:
        The counts. An exceeded limit raises nothing: see `passed` and `violations`.

    Raises:
        ErrorWithResult: A file could not be read, or the baseline could not be saved. Its `result`
            has the counts of the other files.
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
    inputs = source_inputs(source, options)
    choice = tokenizer_choice(tokenizer, options, model)
    max, max_total = check_size("max", max, 0), check_size("max_total", max_total, 0)
    for name, number in (("depth", depth), ("top", top), ("threads", threads)):
        check_range(name, number, 1)
    read_path, save_path = _baseline_paths(baseline, save_baseline, max_growth)
    grouping = _grouping(by, depth)
    templating = _templating(chat, template, add_generation_prompt, tools, set)
    if chat:
        _check_chat_input(inputs, bool(add_special or allow_special))
    budget = Budget(max=max, max_total=max_total, max_cost=exact_dollars("max_cost", max_cost))
    if read_path or save_path:
        from tokcli.tools.count import baseline as baselines

        if max_growth is not None:
            budget = budget.replace(max_growth=baselines.Growth(max_growth))

    if budget.has_limit or read_path or save_path or context:
        inputs = inputs.replace(must_be_complete=True)
    sources = _find_sources(inputs, chat, observer)
    if own := _baselines_among(sources, read_path, save_path):
        if len(own) == len(sources):
            raise TokcliError(f"{own[0].name} is the baseline. Name the files to count.")
        sources[:] = [source for source in sources if source not in own]
    pricing = find_pricing(
        choice.model,
        price_in=price_in,
        price_out=price_out,
        context=context,
        output_tokens=output_tokens,
        observer=observer,
    )
    budget = budget.replace(pricing=pricing)
    # A check must not pass by accident: with just any tokenizer, or for want of input.
    is_check = bool(budget.has_limit or read_path or save_path)
    loaded = _priced_choice(choice, budget).load(observer, allow_builtin=not is_check)
    if not isinstance(allow_special, bool):
        from tokcli.engine.runtime.allowed import check_allowed

        allow_special = check_allowed(loaded, allow_special)
    if read_path or save_path:
        flags = baselines.counting_flags(inputs, add_special, allow_special, templating)
    saved = baselines.read_baseline(read_path, loaded, flags) if read_path else None
    if save_path:
        baselines.check_replaceable(save_path)

    counts = FileCounts(
        sources,
        histogram=pricing is not None or max is not None,
        oversized_above=budget.max_document_tokens,
        max_listed=(top or sys.maxsize) if grouping == "document" else 0,
    )
    estimate = None
    if templating is None:
        count_texts(
            counts,
            loaded,
            inputs,
            observer,
            threads=threads,
            allow_special=allow_special,
            add_special=add_special,
        )
    else:
        from tokcli.tools.count.conversations import count_conversations

        estimate = count_conversations(counts, loaded, inputs, templating, observer)
    for late in _baselines_among(sources, read_path, save_path):  # found while reading
        counts.remove(late)

    result = _result(counts, loaded, budget, saved, estimate)
    result = result.replace(skipped_files=sources.skipped_files)
    if (is_check or (chat and sources)) and not (result.documents or result.errors):
        raise TokcliError("The input holds no document. Check the paths, and what wrote the files.")
    if read_path and all(row.baseline is None for row in result.files):
        observer.warning(f"{read_path} lists none of these files. Run where it was saved.")
    if sources and not (result.files or result.errors):
        raise OptionError("Nothing is left to count after {}.", Option("skip_bad", True))
    result = _arranged(result, counts, grouping, depth, sort, top)
    if result.errors:
        raise ErrorWithResult(Message.joined("\n", result.errors), result)
    if save_path and result.passed:
        try:
            baselines.write_baseline(save_path, result.files, loaded, flags)
        except (OSError, TokcliError) as error:
            raise ErrorWithResult(f"The baseline was not saved: {error}", result) from error
        result = result.replace(saved_baseline=save_path)
    return result


def _baseline_paths(
    baseline: Path | None, save_baseline: Path | None, max_growth: str | int | None
) -> list[str | None]:
    if max_growth is not None and not baseline:
        raise OptionError(
            "{} needs {}. Make one with {}.",
            Option("max_growth"),
            Option("baseline", metavar="FILE"),
            Option("save_baseline"),
        )
    if "" in (baseline, save_baseline):
        raise TokcliError("The baseline's name is empty. Name a file.")
    return [None if path is None else os.fspath(path) for path in (baseline, save_baseline)]


def _grouping(by: Grouping | None, depth: int | None) -> Grouping:
    check_choice("by", by, ("file", "folder", "extension", "document"))
    if not depth:
        return by or "file"
    if by not in (None, "folder"):
        raise OptionError(
            "{} goes with {}, not {}.", Option("depth"), Option("by", "folder"), Option("by", by)
        )
    return "folder"


def _templating(
    chat: bool,
    template: TemplateLike | None,
    add_generation_prompt: bool,
    tools: ToolsLike | None,
    set: Mapping[str, Any] | None,
) -> Templating | None:
    """How conversations are rendered, or None if the input is plain text."""
    if not (chat or add_generation_prompt or set) and template is None and tools is None:
        return None
    from tokcli.tools.chat.templating import Templating

    templating = Templating.of(
        template=template, add_generation_prompt=add_generation_prompt, tools=tools, set=set
    )
    if not chat and templating != Templating():
        names = map(Option, ("template", "tools", "set", "add_generation_prompt"))
        raise OptionError("{}, {}, {} and {} need {}.", *names, Option("chat", True))
    return templating if chat else None


def _check_chat_input(inputs: InputOptions, has_special_option: bool) -> None:
    if has_special_option or inputs.raw or inputs.field or inputs.separator:
        raise OptionError(
            "{} reads whole conversations, and the template places every special token. "
            "Drop {}, {}, {}, {} and {}.",
            Option("chat", True),
            *map(Option, ("add_special", "allow_special", "raw", "field", "separator")),
        )


def _find_sources(inputs: InputOptions, chat: bool, observer: Observer) -> Listing:
    if not chat:
        return find_sources(inputs, observer)
    from tokcli.tools.chat.input.files import conversation_sources

    return conversation_sources(inputs, observer)


def _baselines_among(sources: list[Source], *paths: str | None) -> list[Source]:
    """A baseline that lies among the counted files must not count itself."""
    real = {os.path.realpath(path) for path in paths if path}
    if not real:
        return []
    return [source for source in sources if source.path and os.path.realpath(source.path) in real]


def _priced_choice(choice: TokenizerChoice, budget: Budget) -> TokenizerChoice:
    """Checks that enough is known of the model, and takes its tokenizer if none was given."""
    pricing = budget.pricing
    if budget.max_cost is not None and not (pricing and pricing.has_price):
        raise OptionError(
            "{} needs a price. Give {}, or a known {}.",
            Option("max_cost"),
            Option("price_in", metavar="USD"),
            Option("model"),
        )
    if pricing and choice.name and not (pricing.has_price or pricing.context):
        raise OptionError("Nothing is known of {}. Check its name.", Option("model", choice.model))
    if pricing and choice.ref is None:
        return choice.replace(ref=own_tokenizer(pricing))
    return choice


def _result(
    counts: FileCounts,
    tokenizer: Tokenizer,
    budget: Budget,
    saved: Mapping[str, int] | None,
    estimate: str | None,
) -> CountResult:
    """With a row for each file. `saved` holds the baseline's counts."""
    pricing, counted = budget.pricing, counts.files()
    build = RowBuilder(pricing)
    files = list(map(build.file, counted))
    total = build.group("total", files)
    if saved is not None:
        from tokcli.tools.count.baseline import deleted_tokens, with_baselines

        files = with_baselines(files, saved)
        earlier = sum(row.baseline or 0 for row in files) + deleted_tokens(files, saved)
        total = total.replace(baseline=earlier)
    if pricing and is_proxy_tokenizer(pricing, tokenizer.name):
        proxy = f"{tokenizer.name} stands in for the tokenizer of {pricing.model or 'the model'}"
        estimate = f"{estimate}, and {proxy}" if estimate else proxy
    oversized = list(map(build.document, counts.oversized))
    return CountResult(
        tokenizer=tokenizer,
        total_row=total,
        files=tuple(files),
        rows=tuple(files),
        by="file",
        omitted=0,
        pricing=pricing,
        estimate=estimate,
        violations=(
            *budget.document_violations(counted, oversized),
            *budget.total_violations(files, total),
        ),
        errors=tuple(map(Message.of, counts.errors)),
        is_one_line=counts.is_one_line,
    )


def _arranged(
    result: CountResult,
    counts: FileCounts,
    by: Grouping,
    depth: int | None,
    sort: bool,
    top: int | None,
) -> CountResult:
    """`result` with the rows that were asked for."""
    build, rows = RowBuilder(result.pricing), list(result.files)
    if by == "document":
        rows = [build.document(one) for file in counts.files() for one in file.listed]
    elif by != "file":
        rows = build.groups(rows, by, depth)
    available = result.documents if by == "document" else len(rows)
    if sort or top:
        rows = largest_first(rows)[:top]
    return result.replace(rows=tuple(rows), by=by, omitted=available - len(rows))
