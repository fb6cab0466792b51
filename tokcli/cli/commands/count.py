"""`tokcli count`. Each format is imported when it is printed, for the sake of the warm start."""

from tokcli.cli.chat_options import ChatFlags, chat_flag
from tokcli.cli.flags import Annotated, Literal, command, panel
from tokcli.cli.options import Costs, Inputs, SeveralTokenizers, Specials, tokenizer_flag
from tokcli.cli.output import Output
from tokcli.engine.errors import CheckFailed, TokcliError
from tokcli.engine.observer import Observer
from tokcli.render.common.progress import say
from tokcli.tools.common.choice import TokenizerChoice
from tokcli.tools.common.results import ErrorWithResult
from tokcli.tools.count import api
from tokcli.tools.count.result import CountResult

budget_flag = panel("Budget")
rows_flag = panel("Rows")


@command(formats=("table", "json", "markdown", "github"))
def count(
    inputs: Inputs,
    tokenizers: SeveralTokenizers,
    costs: Costs,
    chat_flags: ChatFlags,
    specials: Specials,
    output: Output,
    model: Annotated[
        list[str] | None,
        tokenizer_flag("--model", "Use its tokenizer, prices and window. Repeatable.", "NAME"),
    ] = None,
    chat: Annotated[bool, chat_flag("--chat", "Count conversations, as chat does.")] = False,
    max: Annotated[
        int | None, budget_flag("--max", "Exit 1 if a document has more tokens.", "N", min=0)
    ] = None,
    max_total: Annotated[
        int | None, budget_flag("--max-total", "Exit 1 if all together have more.", "N", min=0)
    ] = None,
    max_cost: Annotated[
        float | None, budget_flag("--max-cost", "Exit 1 if all together cost more.", "USD")
    ] = None,
    save_baseline: Annotated[
        str | None, budget_flag("--save-baseline", "Save these counts.", "FILE")
    ] = None,
    baseline: Annotated[
        str | None, budget_flag("--baseline", "Show the change since saved counts.", "FILE")
    ] = None,
    max_growth: Annotated[
        str | None, budget_flag("--max-growth", "Exit 1 if a file or the total grew more.", "5%|N")
    ] = None,
    by: Annotated[
        Literal["file", "folder", "extension", "document"] | None,
        rows_flag("--by", "A row for each file, folder, extension or document.", "WHAT"),
    ] = None,
    depth: Annotated[
        int | None, rows_flag("--depth", "Sum folders down to this level.", "N", min=1)
    ] = None,
    sort: Annotated[bool, rows_flag("--sort", "The largest first.")] = False,
    top: Annotated[int | None, rows_flag("--top", "Only the N largest.", "N", min=1)] = None,
) -> None:
    """Count tokens, price them, and hold them to a budget.

    $ tokcli count -t gpt-4o --text "The quick brown fox"
    $ tokcli count -t gpt-4o src --by extension --sort
    $ tokcli count --model gpt-4o report.md --output-tokens 1000  # cost and context
    $ tokcli count --model gpt-4o --chat requests.jsonl --max-cost 5
    $ tokcli count -t gpt-4o prompts --max 4000 --format github  # fails CI
    $ tokcli count -t gpt2 -t gpt-4o prompts --max 4k  # with each
    $ tokcli count -t gpt-4o prompts --baseline tokens.json --max-growth 5%
    """

    def count_with(tokenizer: TokenizerChoice, observer: Observer) -> CountResult:
        return api.count(
            inputs,
            tokenizer,
            **vars(costs),
            max=max,
            max_total=max_total,
            max_cost=max_cost,
            save_baseline=save_baseline,
            baseline=baseline,
            max_growth=max_growth,
            by=by,
            depth=depth,
            sort=sort,
            top=top,
            chat=chat,
            **chat_flags.keywords(),
            add_special=specials.add_special,
            allow_special=specials.allow_special,
            threads=output.threads,
            observer=observer,
        )

    refs, models = (list(dict.fromkeys(names or ())) for names in (tokenizers.refs, model))
    if len(refs) > 1 or len(models) > 1:
        from tokcli.cli.count_each import count_each, print_each

        if baseline is not None or save_baseline is not None:
            raise TokcliError(
                "A baseline holds the counts of one tokenizer. Run count once for each, "
                "with a file of its own."
            )
        results = count_each(count_with, refs, models, tokenizers.shared, inputs, output.observer)
        print_each(results, output)
        _fail({f"{name}: ": result for name, result in results.items()})
        return
    choice = tokenizers.shared.replace(ref=next(iter(refs), None), model=next(iter(models), None))
    try:
        result = count_with(choice, output.observer)
    except ErrorWithResult as error:
        _print(error.result, output)
        _fail({"": error.result})
        raise error.__cause__ or error from None  # the baseline was not saved
    _print(result, output)
    _fail({"": result})
    if result.saved_baseline:
        output.observer.notice(f"Saved the baseline in {result.saved_baseline}.")


def _print(result: CountResult, output: Output) -> None:
    if not result.files:
        return
    measure = result.tokenizer.count
    if result.is_one_line and output.is_terminal and measure("a\n") > measure("a"):
        output.observer.notice("The newline at the end was counted. To leave it out, add --lines.")
    if output.format == "json":
        output.write_json(result.to_dict())
    elif output.format != "table":
        from tokcli.render.count.reports import github, markdown

        output.write(markdown(result) if output.format == "markdown" else github(result))
    elif result.by == "file" and [file.path for file in result.files] == [None]:
        output.write(f"{result.total}\n")  # stdin and --text give a bare number
        if result.pricing or result.estimate:
            from tokcli.render.count.figures import footnotes

            for note in footnotes(result):
                output.observer.notice(note)
    else:
        from tokcli.render.count.table import table

        output.write(table(result, terminal=output.is_terminal, colored=output.is_colored))


def _fail(results: dict[str, CountResult]) -> None:
    """Says each violation, after its result's key, and each unreadable file.

    The last is raised, and sets the exit code.
    """
    if all(result.passed for result in results.values()):
        return
    from tokcli.render.count.figures import verdict

    problems = [
        ("failed", prefix + verdict(violation, bool(result.estimate)))
        for prefix, result in results.items()
        for violation in result.violations
    ]
    errors = dict.fromkeys(error for result in results.values() for error in result.errors)
    problems += [("error", error) for error in errors]
    for label, message in problems[:-1]:
        say(label, message)
    raise (TokcliError if errors else CheckFailed)(problems[-1][1])
