"""`tokcli count`."""

from tokcli.cli.chat_options import ChatFlags, chat_flag
from tokcli.cli.flags import Annotated, Literal, command, panel
from tokcli.cli.jobs import count as job
from tokcli.cli.jobs.review import Layout, Review, review
from tokcli.cli.options import (
    Costs,
    Inputs,
    OneTokenizer,
    Specials,
    tokenizer_flag,
)
from tokcli.cli.output import Output
from tokcli.engine.errors import TokcliError
from tokcli.engine.pricing import exact_dollars
from tokcli.tools.chat.templating import Templating
from tokcli.tools.count.budget import Budget, Growth

budget_flag = panel("Budget")
rows_flag = panel("Rows")


@command(formats=job.FORMATS)
def count(
    inputs: Inputs,
    tokenizer: OneTokenizer,
    costs: Costs,
    chat_flags: ChatFlags,
    specials: Specials,
    output: Output,
    model: Annotated[
        str | None, tokenizer_flag("--model", "Use its tokenizer, prices and window.", "NAME")
    ] = None,
    chat: Annotated[bool, chat_flag("--chat", "Count conversations, as chat does.")] = False,
    most: Annotated[
        int | None, budget_flag("--max", "Exit 1 if a document has more tokens.", "N", min=0)
    ] = None,
    most_total: Annotated[
        int | None, budget_flag("--max-total", "Exit 1 if all together have more.", "N", min=0)
    ] = None,
    most_cost: Annotated[
        float | None, budget_flag("--max-cost", "Exit 1 if all together cost more.", "USD")
    ] = None,
    save_baseline: Annotated[
        str | None, budget_flag("--save-baseline", "Save these counts.", "FILE")
    ] = None,
    baseline: Annotated[
        str | None, budget_flag("--baseline", "Show the change since saved counts.", "FILE")
    ] = None,
    growth: Annotated[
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
    $ tokcli count -t gpt-4o prompts --baseline tokens.json --max-growth 5%
    """
    templating = Templating.of(**chat_flags.keywords())
    if growth is not None and not baseline:
        raise TokcliError("--max-growth needs --baseline FILE. Make one with --save-baseline.")
    if "" in (baseline, save_baseline):
        raise TokcliError("The baseline's name is empty. Name a file.")
    if depth and by not in (None, "folder"):
        raise TokcliError(f"--depth goes with --by folder, not --by {by}.")
    if not chat and templating != Templating():
        raise TokcliError("--template, --tools, --set and --add-generation-prompt need --chat.")
    if chat and (
        specials.add_special
        or specials.allow_special
        or inputs.raw
        or inputs.field
        or inputs.separator
    ):
        raise TokcliError(
            "--chat reads whole conversations, and the template places every special token. "
            "Drop --add-special, --allow-special, --raw, --field and --separator."
        )
    budget = Budget(
        most,
        most_total,
        exact_dollars("max_cost", most_cost),
        None if growth is None else Growth(growth),
    )
    layout = Layout(by or ("folder" if depth else "file"), depth, sort, top)
    asked = Review(budget, layout, baseline, save_baseline, templating if chat else None)
    if (
        asked == Review(Budget(), Layout())
        and model is None
        and not any(value is not None for value in (costs.price_in, costs.price_out, costs.context))
        and not costs.output_tokens
    ):
        job.count(inputs, tokenizer, specials, output)
    else:
        review(inputs, tokenizer, specials, costs, output, asked)
