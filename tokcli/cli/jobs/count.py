"""From documents to a report of their tokens."""

from __future__ import annotations

import sys

from tokcli.cli.options import (
    OneTokenizer,
    Specials,
)
from tokcli.cli.output import Output
from tokcli.engine.documents.sources import find_sources
from tokcli.engine.errors import CheckFailed, TokcliError
from tokcli.render.common.progress import say, wants_color
from tokcli.render.count import table as count_table
from tokcli.tools.count.counter import CountResult, FileCounts, count_texts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tokcli.engine.documents.options import InputOptions
    from tokcli.engine.tokenizer import Tokenizer

FORMATS = ("table", "json", "markdown", "github")


def count(inputs: InputOptions, choice: OneTokenizer, specials: Specials, output: Output) -> None:
    """The plain form, which has no prices, budgets or layout."""
    tally = FileCounts(find_sources(inputs, output.observer))
    tokenizer = choice.load(output.observer)
    count_documents(tally, tokenizer, inputs, specials, output)
    conclude(CountResult(tally, tokenizer), tally, output)


def count_documents(
    tally: FileCounts,
    tokenizer: Tokenizer,
    inputs: InputOptions,
    specials: Specials,
    output: Output,
) -> None:
    observer = output.observer
    count_texts(
        tally,
        tokenizer,
        inputs,
        observer,
        threads=output.threads,
        allow_special=specials.allow_special,
        add_special=specials.add_special,
    )
    if tally.request:
        observer.notice(
            f"{tally.request.name} looks like a conversation, and is counted as JSON text. "
            "To count its messages as a model sees them, add --chat."
        )
    if (
        tally.counted_newline
        and output.is_terminal
        and tokenizer.count("a\n") > tokenizer.count("a")
    ):
        observer.notice("The newline at the end was counted. To leave it out, add --lines.")


def conclude(report: CountResult, tally: FileCounts, output: Output) -> None:
    """Writes the report, and then fails for each file that was not read and each broken limit."""
    if report.files:
        _write(report, tally, output)
    elif not tally.faults:
        raise TokcliError("Nothing is left to count after --skip-bad.")
    problems = [
        ("failed", count_table.verdict(one, bool(report.estimate))) for one in report.breaches
    ]
    problems += [("error", str(fault)) for fault in tally.faults]
    for label, message in problems[:-1]:
        say(label, message)
    if problems:
        raise (TokcliError if tally.faults else CheckFailed)(problems[-1][1])


def _write(report: CountResult, tally: FileCounts, output: Output) -> None:
    if output.format != "table":
        from tokcli.render.count import reports as count_reports

        if output.format == "json":
            return output.write_json(count_reports.as_json(report))
        as_text = count_reports.markdown if output.format == "markdown" else count_reports.github
        return output.write(as_text(report))
    if report.unit == "file" and [source.path for source in tally.files] == [None]:
        output.write(f"{report.total.tokens}\n")
        for note in count_table.footnotes(report):
            output.observer.notice(note)
        return None
    colored = output.color == "always" if output.path else wants_color(output.color, sys.stdout)
    return output.write(count_table.table(report, terminal=output.is_terminal, colored=colored))
