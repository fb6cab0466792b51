"""`tokcli compare`."""

import os
import sys
from collections.abc import Collection, Sequence

from tokcli.cli.flags import Annotated, FlagGroup, command, panel
from tokcli.cli.misplaced import command_line, is_stored_tokenizer
from tokcli.cli.options import (
    MODELS_FLAG,
    TEXTS_OR_PATHS,
    Costs,
    Inputs,
    SeveralTokenizers,
    Specials,
)
from tokcli.cli.output import Output
from tokcli.cli.pages import HTML_FLAG, check_page, note_long_drawing, write_page
from tokcli.cli.text_arguments import texts_and_paths
from tokcli.engine.errors import CheckFailed, TokcliError
from tokcli.engine.loading import registry
from tokcli.engine.runtime.encoding import Losses
from tokcli.render.common.export import csv_text
from tokcli.render.compare.markdown import compare_markdown
from tokcli.render.compare.page import compare_page
from tokcli.render.compare.view import compare_view, difference_message
from tokcli.tools.compare import api

comparing_flag = panel("Comparing")

_ALGO = (
    "Train these algorithms on nine tenths of the input, and compare them on the rest: "
    "char, word, bpe, wordpiece, unigram, all for those five, or shortest."
)


class _Compared(SeveralTokenizers):
    def prepare(self, formats: Sequence[str], groups: Collection[FlagGroup]) -> None:
        if self.refs:  # with no -t at all, a tokenizer among the inputs is an error
            super().prepare(formats, groups)


@command(
    formats=("table", "json", "csv", "markdown"),
    common="--tokenizer --model --algo --vocab --html --json",
)
def compare(
    tokenizers: _Compared,
    model: Annotated[list[str] | None, MODELS_FLAG] = None,
    algo: Annotated[list[str] | None, comparing_flag("--algo", _ALGO, "NAME,...")] = None,
    vocab: Annotated[
        int | None,
        comparing_flag(
            "--vocab --vocab-size",
            "The vocabulary's size for --algo. By default it suits the input.",
            "N",
            min=1,
        ),
    ] = None,
    ids: Annotated[bool, comparing_flag("--ids", "Show the ID under each token.")] = False,
    all: Annotated[bool, comparing_flag("--all", "Show every token of a long text.")] = False,
    relative_to: Annotated[
        str | None,
        comparing_flag(
            "--relative-to",
            "For translations of one text, measure each input against this one.",
            "INPUT",
        ),
    ] = None,
    metrics: Annotated[
        bool,
        comparing_flag(
            "--metrics", "Also measure vocabulary use, the Gini coefficient, and how numbers split."
        ),
    ] = False,
    shared: Annotated[
        bool, comparing_flag("--shared", "Count the tokens and IDs that the vocabularies share.")
    ] = False,
    same: Annotated[
        bool,
        comparing_flag(
            "--same", "Exit 1 unless all give the same IDs, and show the first difference."
        ),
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
    $ tokcli compare --algo all corpus.txt
    $ tokcli compare --model gpt-4 --model gpt-4o prompt.txt
    $ tokcli compare -t gpt-4 -t gpt-4o languages/ --relative-to eng.txt --metrics
    $ tokcli compare -t old.json -t new.json prompts/ --same
    $ tokcli compare -t gpt-4 -t gpt-4o --shared
    """
    if not tokenizers.refs and not algo:
        _refuse_tokenizer_arguments(inputs.paths)
    check_page(html, tokenizers.paths_read(), inputs, output)
    reads_text = not shared or same or relative_to or algo or metrics or inputs.is_given
    if shared and reads_text and output.format == "csv":
        raise TokcliError("CSV holds one table. Ask for --shared alone, or use --json.")
    if (ids or all) and output.format in ("csv", "markdown") and html is None:
        flag = "--ids" if ids else "--all"
        raise TokcliError(f"{flag} is for the cuts, which a table lacks. Drop it, or use --json.")
    # A corpus is named as it is for `train`, so that a mistyped folder is not trained on as a text.
    source = inputs if algo else texts_and_paths(inputs)
    result = api.compare(
        source if reads_text else None,
        tokenizers,
        model=model,
        algo=algo,
        vocab=vocab,
        ids=ids,
        all=all,
        relative_to=relative_to,
        metrics=metrics,
        shared=shared,
        same=same,
        **vars(costs),
        **vars(specials),
        threads=output.threads,
        observer=output.observer,
        _for_page=html is not None,
    )
    if output.format in ("json", "csv"):  # the other formats have a note on lossy results
        trained = result.training.tokenizers if result.training else ()  # their losses are expected
        totals = (total.stats for total in result.totals if total.tokenizer not in trained)
        losses = (Losses(stats.unknown, stats.dropped) for stats in totals)
        sum(losses, Losses()).warn(output.observer)
    if all:
        note_long_drawing(sum(total.stats.tokens for total in result.totals), html, output)
    if html is not None:
        write_page(html, output, compare_page(result))
    if output.format == "csv":
        output.write(csv_text(result.records()))
    elif output.format == "markdown":
        output.write(compare_markdown(result))
    else:
        output.report(result, compare_view)
    if same and result.first_difference:
        raise CheckFailed(difference_message(result.first_difference))


def _refuse_tokenizer_arguments(arguments: list[str]) -> None:
    if named := [argument for argument in arguments if _names_tokenizer(argument)]:
        words = (w for word in sys.argv[1:] for w in (["-t", word] if word in named else [word]))
        rest = "" if len(named) < len(arguments) else " FILE"
        raise TokcliError(
            f"{named[0]} is a tokenizer, and arguments are the texts to compare on.\n"
            f"Give each tokenizer its -t: {command_line(*words)}{rest}"
        )


def _names_tokenizer(argument: str) -> bool:
    if os.path.exists(argument):
        return is_stored_tokenizer(argument)
    return registry.is_known(argument)
