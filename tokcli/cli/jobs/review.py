"""`count` in full: with prices, budgets, a baseline, and a choice of rows."""

import os
import sys
from dataclasses import dataclass
from typing import Any

from tokcli.cli.jobs.count import conclude, count_documents
from tokcli.cli.options import (
    Costs,
    OneTokenizer,
    Specials,
)
from tokcli.cli.output import Output
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.sources import Source, find_sources
from tokcli.engine.errors import TokcliError
from tokcli.engine.pricing import find_pricing, is_proxy_tokenizer, own_tokenizer
from tokcli.engine.tokenizer import Tokenizer
from tokcli.tools.chat.input.files import Reader, conversation_sources
from tokcli.tools.chat.templating import Templating
from tokcli.tools.count.baseline import check_replaceable, compare, read_baseline, save_baseline
from tokcli.tools.count.budget import Budget, set_costs
from tokcli.tools.count.counter import CountResult, FileCounts, largest_first, roll_up


@dataclass(frozen=True)
class Layout:
    by: str = "file"
    depth: int | None = None
    sort: bool = False
    top: int | None = None


@dataclass(frozen=True)
class Review:
    budget: Budget
    layout: Layout
    baseline: str | None = None
    save_baseline: str | None = None
    chat: Templating | None = None


def review(
    inputs: InputOptions,
    choice: OneTokenizer,
    specials: Specials,
    costs: Costs,
    output: Output,
    asked: Review,
) -> None:
    observer, budget = output.observer, asked.budget
    find = conversation_sources if asked.chat else find_sources
    sources = _without_baselines(find(inputs, observer), asked)
    pricing = find_pricing(choice.model, **vars(costs), observer=observer)
    if budget.most_cost is not None and not (pricing and pricing.has_price):
        raise TokcliError("--max-cost needs a price. Give --price-in USD, or a known --model.")
    if pricing and choice.ref and not (pricing.has_price or pricing.context):
        raise TokcliError(f"Nothing is known of --model {choice.model}. Check its name.")
    if pricing and choice.ref is None:
        choice.ref = own_tokenizer(pricing)
    limits = [most for most, _ in budget.document_limits(pricing).values()]
    is_gate = budget != Budget() or limits or asked.baseline or asked.save_baseline
    tokenizer = choice.load(observer, allow_builtin=not is_gate)
    flags = _counting_flags(inputs, specials, asked.chat)
    baseline = read_baseline(asked.baseline, tokenizer, flags) if asked.baseline else None
    if asked.save_baseline:
        check_replaceable(asked.save_baseline)

    tally = FileCounts(
        sources,
        sizes=bool(pricing or limits),
        name_above=min(limits, default=None),
        listed=(asked.layout.top or sys.maxsize) if asked.layout.by == "document" else 0,
    )
    estimates = []
    if asked.chat is None:
        count_documents(tally, tokenizer, inputs, specials, output)
    elif reason := _count_conversations(tally, tokenizer, inputs, asked.chat, output):
        estimates.append(reason)
    if pricing and is_proxy_tokenizer(pricing, tokenizer.name):
        estimates.append(
            f"{tokenizer.name} stands in for the tokenizer of {pricing.model or 'the model'}"
        )
    if (is_gate or asked.chat) and not tally.faults and not tally.total().documents:
        raise TokcliError("The input holds no document. Check the paths, and what wrote the files.")

    if pricing and pricing.has_price:
        set_costs([*tally.files.values(), *tally.named, *tally.listed()], pricing)
    report = CountResult(tally, tokenizer)
    report.pricing, report.estimate = pricing, ", and ".join(estimates) or None
    if baseline and not compare(report, baseline):
        observer.warning(f"{asked.baseline} lists none of these files. Run where it was saved.")
    report.breaches = list(budget.breaches(report, tally.named))
    _arrange(report, tally, asked.layout)
    conclude(report, tally, output)
    if asked.save_baseline:
        save_baseline(asked.save_baseline, report, flags)
        observer.notice(f"Saved the baseline in {asked.save_baseline}.")


def _count_conversations(
    tally: FileCounts,
    tokenizer: Tokenizer,
    inputs: InputOptions,
    templating: Templating,
    output: Output,
) -> str | None:
    """Gives the reason why the counts are estimates, if they are."""
    from tokcli.tools.chat.model import ChatModel

    model = ChatModel(tokenizer, templating, output.observer)
    reader = Reader(inputs, output.observer, tools=templating.tools, on_error=tally.discard)
    for place, tokens in reader.map(list(tally.files), model.count):
        tally.add(place.source, [tokens], [place].__getitem__)
    model.finish()
    if inputs.skip_bad:
        tally.drop_empty()
    return model.estimate


def _without_baselines(sources: list[Source], asked: Review) -> list[Source]:
    """A baseline that lies among the counted files must not count itself."""
    own = {os.path.realpath(path) for path in (asked.baseline, asked.save_baseline) if path}
    if not own:
        return sources
    others = [source for source in sources if os.path.realpath(source.path or "") not in own]
    if not others:
        raise TokcliError(f"{sources[0].name} is the baseline. Name the files to count.")
    return others


def _counting_flags(
    inputs: InputOptions, specials: Specials, chat: Templating | None
) -> dict[str, Any]:
    given = {
        "--add-generation-prompt": chat and chat.generation_prompt,
        "--add-special": specials.add_special,
        "--allow-special": specials.allow_special,
        "--chat": chat is not None,
        "--field": inputs.field,
        "--lines": inputs.lines,
        "--separator": inputs.separator,
        "--set": (chat and dict(chat.variables)) or None,
        "--template": chat and chat.template,
    }
    return {flag: value for flag, value in given.items() if value not in (None, False)}


def _arrange(report: CountResult, tally: FileCounts, layout: Layout) -> None:
    report.unit = layout.by
    if layout.by == "document":
        report.rows = tally.listed()
    elif layout.by != "file":
        report.rows = roll_up(report.files, layout.by, layout.depth)
    if layout.sort or layout.top:
        there_are = report.total.documents if layout.by == "document" else len(report.rows)
        report.rows = largest_first(report.rows)[: layout.top]
        report.left_out = there_are - len(report.rows)
