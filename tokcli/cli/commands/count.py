"""`tokcli count`. Each format is imported when it is printed, for the sake of the warm start."""

import os

from tokcli.cli.chat_options import ChatFlags, chat_flag
from tokcli.cli.flags import Annotated, Literal, command, panel
from tokcli.cli.options import (
    MODELS_FLAG,
    UNCOUNTED_FLAG,
    Costs,
    Inputs,
    SeveralTokenizers,
    Specials,
    budget_flag,
)
from tokcli.cli.output import Output
from tokcli.engine.errors import CheckFailed, TokcliError
from tokcli.engine.observer import Observer
from tokcli.render.common.progress import say
from tokcli.tools.common.choice import TokenizerChoice
from tokcli.tools.common.results import ErrorWithResult
from tokcli.tools.count import api
from tokcli.tools.count.result import CountResult, CountRow

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

rows_flag = panel("Rows")

_NEWLINE_NOTICE = "The newline at the end was counted. To leave it out, add --lines."


@command(
    formats=("table", "json", "jsonl", "markdown", "github"),
    common="--tokenizer --model --text --max --by --chat --json",
)
def count(
    inputs: Inputs,
    tokenizers: SeveralTokenizers,
    costs: Costs,
    chat_flags: ChatFlags,
    specials: Specials,
    output: Output,
    model: Annotated[list[str] | None, MODELS_FLAG] = None,
    chat: Annotated[
        bool,
        chat_flag(
            "--chat", "Read the input as conversations or API requests, and count their prompts."
        ),
    ] = False,
    usage: Annotated[
        bool,
        chat_flag(
            "--usage", "Price the usage that a log of API responses recorded, and count nothing."
        ),
    ] = False,
    budgets: Annotated[
        bool, budget_flag("--budgets", "Check the [[budget]] tables of the project's settings.")
    ] = False,
    max: Annotated[
        int | None, budget_flag("--max", "Exit 1 if a document has more than N tokens.", "N", min=0)
    ] = None,
    max_total: Annotated[
        int | None,
        budget_flag("--max-total", "Exit 1 if the total is more than N tokens.", "N", min=0),
    ] = None,
    max_cost: Annotated[
        float | None,
        budget_flag("--max-cost", "Exit 1 if the total cost is more than this.", "USD"),
    ] = None,
    uncounted: Annotated[Literal["error", "warn"], UNCOUNTED_FLAG] = "error",
    in_range: Annotated[
        Literal["warn", "fail"],
        budget_flag(
            "--in-range",
            "If a limit lies within an estimate's range: warn (default) or fail.",
            "warn|fail",
        ),
    ] = "warn",
    save_baseline: Annotated[
        str | None,
        budget_flag("--save-baseline", "Save the counts in this file, for --baseline.", "FILE"),
    ] = None,
    baseline: Annotated[
        str | None,
        budget_flag("--baseline", "Show the change since the counts in this file.", "FILE"),
    ] = None,
    max_growth: Annotated[
        str | None,
        budget_flag(
            "--max-growth",
            "Exit 1 if a file or the total has grown by more than this since --baseline.",
            "5%|N",
        ),
    ] = None,
    by: Annotated[
        Literal["file", "folder", "extension", "document", "model"] | None,
        rows_flag(
            "--by",
            "Show a row for each file (default), folder, extension, document or model.",
            "WHAT",
        ),
    ] = None,
    depth: Annotated[
        int | None, rows_flag("--depth", "Sum the folders at this depth.", "N", min=1)
    ] = None,
    sort: Annotated[bool, rows_flag("--sort", "Put the largest rows first.")] = False,
    top: Annotated[
        int | None, rows_flag("--top", "Show only the N largest rows.", "N", min=1)
    ] = None,
) -> None:
    """Count tokens, price them, and hold them to a budget.

    $ tokcli count -t gpt-4o --text "The quick brown fox"
    $ tokcli count -t gpt-4o src --by extension --sort
    $ tokcli count --model gpt-4o report.md --output-tokens 1000  # with its cost
    $ tokcli count --chat requests.jsonl --by model --max-cost 5
    $ tokcli count --usage responses.jsonl --by model  # what they cost
    $ tokcli count -t gpt-4o prompts --max 4000 --format github  # fails CI
    $ tokcli count -t gpt2 -t gpt-4o prompts --max 4k  # with each
    $ tokcli count -t gpt-4o prompts --baseline tokens.json --max-growth 5%
    $ tokcli count --budgets  # those in tokcli.toml
    """
    is_stream = output.format == "jsonl" and not budgets
    if is_stream and (sort or top or depth or by not in (None, "document", "model")):
        raise TokcliError(
            "--format jsonl gives each document as it ends, and cannot sort or sum them. "
            "Use --format json."
        )
    if is_stream and by == "document":
        by = None  # or a row would be kept for each

    def count_with(
        tokenizer: TokenizerChoice,
        observer: Observer,
        on_document: "Callable[[CountRow], None] | None" = None,
    ) -> CountResult:
        return api.count(
            inputs,
            tokenizer,
            **vars(costs),
            max=max,
            max_total=max_total,
            max_cost=max_cost,
            uncounted=uncounted,
            in_range=in_range,
            budgets=budgets,
            save_baseline=save_baseline,
            baseline=baseline,
            max_growth=max_growth,
            by=by,
            depth=depth,
            sort=sort,
            top=top,
            chat=chat,
            usage=usage,
            **chat_flags.keywords(),
            add_special=specials.add_special,
            allow_special=specials.allow_special,
            threads=output.threads,
            on_document=on_document,
            observer=observer,
        )

    refs, models = (list(dict.fromkeys(names or ())) for names in (tokenizers.refs, model))
    is_repeated = len(refs) > 1 or len(models) > 1
    if is_repeated and budgets:
        raise TokcliError("A budget has one tokenizer. Give each its own [[budget]] table.")
    if is_repeated and (baseline is not None or save_baseline is not None):
        raise TokcliError(
            "A baseline holds the counts of one tokenizer. Run count once for each, "
            "with a file of its own."
        )
    if budgets and not (refs or models) and (named := os.environ.get("TOKCLI_TOKENIZER")):
        refs = [named]
    in_hook = os.environ.get("PRE_COMMIT") == "1" and not budgets
    if in_hook:
        from tokcli.cli import hooks

        if hooks.is_only_the_baseline(inputs, baseline):
            return
    if is_repeated:
        from tokcli.cli.count_each import count_and_print_each

        each = count_and_print_each(count_with, refs, models, tokenizers.shared, inputs, output)
        _fail([(f"{name}: ", result) for name, result in each.items()])
        result = next(iter(each.values()))
    else:
        ref, name = next(iter(refs), None), next(iter(models), None)
        choice = tokenizers.shared.replace(ref=ref, model=name)
        result = _count_and_print(count_with, choice, output, is_stream)
    if in_hook:
        hooks.check_totals(result, inputs, output.observer)


def _count_and_print(
    count: "Callable[..., CountResult]", choice: TokenizerChoice, output: Output, is_stream: bool
) -> CountResult:
    """It returns only if the count has passed."""
    unsaved = None
    try:
        if is_stream:
            from tokcli.cli.count_output import line_writer

            with output.open() as file:
                result = count(choice, output.observer, line_writer(file, output))
        else:
            result = count(choice, output.observer)
    except ErrorWithResult as error:
        result, unsaved = error.result, error.__cause__
    if result.budgets:
        from tokcli.cli.count_output import print_budgets

        print_budgets(result, output)
    else:
        _print(result, output)
    _fail([(f"{one.name}: ", one) for one in result.budgets] or [("", result)])
    if unsaved:
        raise unsaved
    if result.saved_baseline:
        output.observer.notice(f"Saved the baseline in {result.saved_baseline}.")
    return result


def _print(result: CountResult, output: Output) -> None:
    if not result.files:
        return
    tokenizer = result.tokenizer if result.is_one_line and output.is_terminal else None
    if tokenizer is not None and tokenizer.count("a\n") > tokenizer.count("a"):
        output.observer.notice(_NEWLINE_NOTICE)
    if output.format == "jsonl":
        _say_footnotes(result, output)
    elif output.format == "json":
        output.write_json(result.to_dict())
    elif output.format != "table":
        from tokcli.render.count.reports import github, markdown

        output.write(markdown(result) if output.format == "markdown" else github(result))
    elif _is_bare_number(result):
        output.write(f"{result.total}\n")
        _say_footnotes(result, output)
    else:
        from tokcli.render.count.table import table

        output.write(table(result, terminal=output.is_terminal, colored=output.is_colored))


def _is_bare_number(result: CountResult) -> bool:
    """Stdin and --text give one. Recorded usage has several figures."""
    is_unnamed = [file.path for file in result.files] == [None]
    return result.by == "file" and is_unnamed and result.total_row.usage is None


def _say_footnotes(result: CountResult, output: Output) -> None:
    if result.pricing or result.pricings or result.estimate:
        from tokcli.render.count.sentences import footnotes

        for note in footnotes(result):
            output.observer.notice(note)


def _fail(results: list[tuple[str, CountResult]]) -> None:
    """Says each violation, after its result's prefix, and each error.

    The last is raised, and sets the exit code.
    """
    if all(result.passed and not result.in_range for _, result in results):
        return
    from tokcli.render.count.sentences import verdict

    for prefix, result in results:
        for violation in result.in_range:
            say("warning", prefix + verdict(violation, True))
    problems = [
        ("failed", prefix + verdict(violation, bool(result.estimate)))
        for prefix, result in results
        for violation in result.violations
    ]
    # Several tokenizers meet the same errors. Budgets have their own.
    errors = dict.fromkeys(
        prefix + error if result.name else error
        for prefix, result in results
        for error in result.errors
    )
    problems += [("error", error) for error in errors]
    if not problems:
        return
    for label, message in problems[:-1]:
        say(label, message)
    raise (TokcliError if errors else CheckFailed)(problems[-1][1])
