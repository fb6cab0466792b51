"""`count` in full: with prices, budgets, a baseline, and a choice of rows."""

import os
from dataclasses import dataclass

from tokcli.cli.jobs.count import conclude, count_documents
from tokcli.cli.settings import Costs, Output, Specials, TokenizerChoice
from tokcli.engine.errors import TokcliError
from tokcli.engine.streams.inputs import Inputs
from tokcli.engine.streams.sources import Source, find_sources
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.tools.baseline import Baseline, file_key, read_baseline
from tokcli.engine.tools.budget import Budget, set_costs
from tokcli.engine.tools.chat.conversation import Templating
from tokcli.engine.tools.chat.reading import Reader, conversation_sources
from tokcli.engine.tools.count import Report, Tally, roll_up
from tokcli.engine.tools.pricing import Pricing, is_stand_in, own_tokenizer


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
    inputs: Inputs,
    choice: TokenizerChoice,
    specials: Specials,
    costs: Costs,
    output: Output,
    asked: Review,
) -> None:
    observer, budget = output.observer, asked.budget
    find = conversation_sources if asked.chat else find_sources
    sources = _without_baselines(find(inputs, observer), asked)
    pricing = costs.pricing(choice.model, observer)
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

    name_above = -1 if asked.layout.by == "document" else min(limits, default=None)
    tally = Tally(sources, sizes=bool(pricing or limits), name_above=name_above)
    estimates = []
    if asked.chat is None:
        count_documents(tally, tokenizer, inputs, specials, output)
    elif reason := _count_conversations(tally, tokenizer, inputs, asked.chat, output):
        estimates.append(reason)
    if pricing and is_stand_in(pricing, tokenizer.name):
        estimates.append(
            f"{tokenizer.name} stands in for the tokenizer of {pricing.model or 'the model'}"
        )
    if (is_gate or asked.chat) and not tally.faults and not tally.total().documents:
        raise TokcliError("The input holds no document. Check the paths, and what wrote the files.")

    report = Report(_annotated(tally, pricing, baseline), tokenizer)
    report.pricing, report.estimate = pricing, ", and ".join(estimates) or None
    if baseline:
        _check_overlap(report, baseline, asked, output)
    report.breaches = list(budget.breaches(report, tally.named))
    _arrange(report, tally, asked.layout)
    conclude(report, tally, output)
    if asked.save_baseline:
        Baseline.of(report.files, tokenizer, flags).save(asked.save_baseline)
        observer.notice(f"Saved the baseline in {asked.save_baseline}.")


def _count_conversations(
    tally: Tally, tokenizer: Tokenizer, inputs: Inputs, templating: Templating, output: Output
) -> str | None:
    """Gives the reason why the counts are estimates, if they are."""
    from tokcli.engine.tools.chat.model import ChatModel

    model = ChatModel(tokenizer, templating, output.observer)
    reader = Reader(inputs, output.observer, tools=templating.tools, on_fault=tally.discard)
    for place, tokens in reader.map(list(tally.files), model.count):
        tally.add(place.source, [tokens], [place].__getitem__)
    model.finish()
    return model.estimate


def _without_baselines(sources: list[Source], asked: Review) -> list[Source]:
    """A baseline that lies among the counted files must not count itself."""
    own = {os.path.abspath(path) for path in (asked.baseline, asked.save_baseline) if path}
    if not own:
        return sources
    return [source for source in sources if os.path.abspath(source.path or "") not in own]


def _counting_flags(inputs: Inputs, specials: Specials, chat: Templating | None) -> list[str]:
    given = {
        "--chat": chat,
        "--add-generation-prompt": chat and chat.generation_prompt,
        "--add-special": specials.add,
        "--allow-special": specials.allow,
        "--lines": inputs.lines,
        f"--field {inputs.field}": inputs.field is not None,
        f"--separator {inputs.separator!r}": inputs.separator is not None,
    }
    return [flag for flag, is_given in given.items() if is_given]


def _annotated(tally: Tally, pricing: Pricing | None, baseline: Baseline | None) -> Tally:
    if pricing and pricing.has_price:
        set_costs([*tally.files.values(), *tally.named], pricing)
    if baseline:
        for row in tally.files.values():
            row.before = baseline.files.get(file_key(row.name))
    return tally


def _check_overlap(report: Report, baseline: Baseline, asked: Review, output: Output) -> None:
    """Files that are gone still weigh in the earlier total, so that renaming one is no growth."""
    counted = {file_key(row.name) for row in report.files}
    absent = baseline.files.keys() - counted
    gone = [name for name in absent if not os.path.exists(name)]
    if report.total.before is None:
        output.observer.warning(f"{asked.baseline} lists none of these files.")
    report.total.before = (report.total.before or 0) + sum(baseline.files[name] for name in gone)


def _arrange(report: Report, tally: Tally, layout: Layout) -> None:
    report.unit = layout.by
    if layout.by == "document":
        report.rows = tally.named
    elif layout.by != "file":
        report.rows = roll_up(report.files, layout.by, layout.depth)
    if layout.sort or layout.top:
        ranked = sorted(report.rows, key=lambda row: -row.tokens)
        report.rows = ranked[: layout.top]
        report.left_out = len(ranked) - len(report.rows)
