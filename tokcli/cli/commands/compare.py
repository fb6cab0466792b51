"""`tokcli compare`."""

import os
import shlex
import sys
from collections.abc import Iterator

from rich.text import Text

from tokcli.cli.flags import Annotated, command, panel
from tokcli.cli.options import (
    TEXTS_OR_PATHS,
    Costs,
    Inputs,
    SeveralTokenizers,
    Specials,
    tokenizer_flag,
)
from tokcli.cli.output import Output
from tokcli.cli.pages import HTML_FLAG, check_page, write_page
from tokcli.cli.text_arguments import texts_and_paths
from tokcli.engine.errors import CheckFailed, TokcliError
from tokcli.engine.metrics import BoundTokenizer
from tokcli.engine.pricing import find_pricing
from tokcli.engine.runtime.encoding import Losses
from tokcli.render.common.export import csv_text, markdown_table
from tokcli.render.common.layout import Drawing, Screen
from tokcli.render.common.numbers import counted
from tokcli.render.compare import markdown as records
from tokcli.render.compare import sections
from tokcli.render.compare.cuts import cuts
from tokcli.render.compare.page import comparison_page
from tokcli.tools.common.named_inputs import named_documents
from tokcli.tools.compare.reading import Comparison, names_tokenizer
from tokcli.tools.compare.vocabularies import Overlap, overlaps

comparing_flag = panel("Comparing")


@command(formats=("table", "json", "csv", "markdown"))
def compare(
    tokenizers: SeveralTokenizers,
    model: Annotated[
        str | None, tokenizer_flag("--model", "Use its tokenizer, prices and window.", "NAME")
    ] = None,
    relative_to: Annotated[
        str | None,
        comparing_flag("--relative-to", "Parallel texts: the tax on each against this.", "INPUT"),
    ] = None,
    shared: Annotated[
        bool, comparing_flag("--shared", "The tokens and IDs that the vocabularies share.")
    ] = False,
    same: Annotated[
        bool, comparing_flag("--same", "Exit 1 unless all IDs agree; show where not.")
    ] = False,
    *,
    inputs: Inputs,
    specials: Specials,
    costs: Costs,
    output: Output,
    html: Annotated[str | None, HTML_FLAG] = None,
    paths: Annotated[list[str] | None, TEXTS_OR_PATHS] = None,
) -> None:
    """Compare tokenizers over texts and languages.

    $ tokcli compare -t gpt2 -t gpt-4o -t bert "Tokenizers disagree on 12345."
    $ tokcli compare -t gpt-4 -t gpt-4o languages/ --relative-to eng.txt
    $ tokcli compare -t old.json -t new.json prompts/ --same
    $ tokcli compare -t gpt-4 -t gpt-4o --shared
    """
    if not tokenizers.refs:
        _refuse_tokenizer_arguments(inputs.paths)
    if (same or shared) and len(tokenizers.refs) < 2:
        flag = "--same" if same else "--shared"
        raise TokcliError(f"{flag} needs two tokenizers or more. Give -t for each.")
    check_page(html, tokenizers.refs, inputs, output)
    reads = not shared or same or relative_to or inputs.paths or inputs.text is not None
    if shared and reads and output.format == "csv":
        raise TokcliError("CSV holds one table. Ask for --shared alone, or use --json.")
    documents = (
        named_documents(texts_and_paths(inputs), output.threads, output.observer) if reads else None
    )
    pricing = find_pricing(model, **vars(costs), observer=output.observer)
    loaded = tokenizers.load(output.observer)
    bound_tokenizers = [
        BoundTokenizer(tokenizer, specials.allow_special, specials.add_special)
        for tokenizer in loaded
    ]
    comparison = (
        Comparison(bound_tokenizers, documents, relative_to, pricing) if documents else None
    )
    if comparison:
        if same and not comparison.totals[0].stats.bytes:
            raise TokcliError("--same has no text to check: the input is empty. Name some files.")
        if output.format in ("json", "csv"):  # the others say so themselves
            totals = [total.stats for total in comparison.totals]
            unknown, dropped = sum(s.unknown for s in totals), sum(s.dropped for s in totals)
            Losses(unknown, dropped).warn(output.observer)
    found = overlaps(loaded) if shared else []
    if html is not None:
        write_page(html, output, comparison_page(comparison, found))
    _write(output, comparison, found, same)
    if same and comparison and (difference := comparison.difference):
        place = sections.input_name(difference.place, 60).plain
        ids = " against ".join("the end" if id is None else str(id) for id in difference.ids)
        raise CheckFailed(f"The IDs differ in {place}, first at token {difference.token}: {ids}.")


def _write(output: Output, comparison: Comparison | None, found: list[Overlap], same: bool) -> None:
    rows = [records.overlap_record(overlap) for overlap in found]

    def lines(screen: Screen) -> Iterator[Text]:
        if comparison:
            yield from cuts(comparison, screen)
            yield from sections.results_table(comparison, screen)
        for overlap in found:
            yield from sections.shared(overlap, screen)
        if same and comparison and comparison.difference:
            yield from sections.first_difference(comparison, comparison.difference, screen)
        elif same and comparison:
            tokens = counted(comparison.totals[0].stats.tokens, "token")
            yield from (Text(), Text(f"The IDs are the same, over {tokens}.", "good"))

    if output.format == "json":
        report = records.comparison_report(comparison) if comparison else {"results": []}
        output.write_json(report | ({"shared": rows} if found else {}))
    elif output.format == "csv":
        if comparison:
            rows = [records.result_record(one) for row in comparison.results for one in row]
        output.write(csv_text(rows))
    elif output.format == "markdown":
        tables = [records.comparison_markdown(comparison)] if comparison else []
        output.write("\n".join(tables + ([markdown_table(rows, 2)] if found else [])))
    else:
        output.show(Drawing(lines))


def _refuse_tokenizer_arguments(arguments: list[str]) -> None:
    if named := [argument for argument in arguments if names_tokenizer(argument)]:
        words = (w for word in sys.argv[1:] for w in (["-t", word] if word in named else [word]))
        corrected = shlex.join(["tokcli", *words]).replace(os.linesep, " ")
        rest = "" if len(named) < len(arguments) else " FILE"
        raise TokcliError(
            f"{named[0]} is a tokenizer, and arguments are the texts to compare on.\n"
            f"Give each tokenizer its -t: {corrected}{rest}"
        )
