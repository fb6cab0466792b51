"""`tokcli inspect`."""

import shutil
from functools import partial

from tokcli.cli.flags import Annotated, command, panel
from tokcli.cli.options import TEXTS_OR_PATHS, Inputs, OneTokenizer, Specials
from tokcli.cli.output import Output
from tokcli.cli.pages import HTML_FLAG, check_page, note_long_drawing, write_page
from tokcli.cli.text_arguments import texts_and_paths, unquoted_advice
from tokcli.engine.errors import Message, TokcliError
from tokcli.render.common.escapes import visible
from tokcli.render.inspect.page import inspect_page
from tokcli.render.inspect.view import Viewport, inspect_view
from tokcli.tools.inspect import api
from tokcli.tools.inspect.excerpt import TooManyTokens
from tokcli.tools.inspect.explain import DEFAULT_NBEST
from tokcli.tools.inspect.result import View

view_flag = panel("Views")

_SCREEN_LISTING = api.Listing(50_000, 500, is_minimum=True)
_PAGE_LISTING = api.Listing(100_000, 2_000)
_SCREEN_ROWS = 50
_SCREEN_ROWS_OF_LARGE = 20  # which leaves room for the summary


@command(formats=("table", "json"), common="--tokenizer --explain --words --all --html --json")
def inspect(
    view: Annotated[
        list[View] | None,
        view_flag("--view", "Show only this part: text, tokens or stats. Repeatable.", "PART"),
    ] = None,
    words: Annotated[bool, view_flag("--words", "Show each word with its tokens.")] = False,
    bytes: Annotated[
        bool, view_flag("--bytes", "Show each character's code point, bytes and tokens.")
    ] = False,
    explain: Annotated[
        bool,
        view_flag("--explain", "Show each stage of the pipeline, and the reason for each token."),
    ] = False,
    nbest: Annotated[
        int | None,
        view_flag(
            "--nbest",
            f"Explain a Unigram model's N best segmentations. Default: {DEFAULT_NBEST}.",
            "N",
            min=1,
            max=api.MAX_NBEST,
        ),
    ] = None,
    summary: Annotated[
        bool, view_flag("--summary", "Show the summary even for a small input.")
    ] = False,
    start: Annotated[
        int, view_flag("--start", "Start at this token, counting from 0.", "INDEX", min=0)
    ] = 0,
    rows: Annotated[
        int | None, view_flag("--rows", "Show N tokens in the table.", "N", min=1)
    ] = None,
    all: Annotated[bool, view_flag("--all", "Show every token.")] = False,
    *,
    tokenizer: OneTokenizer,
    inputs: Inputs,
    specials: Specials,
    output: Output,
    html: Annotated[str | None, HTML_FLAG] = None,
    paths: Annotated[list[str] | None, TEXTS_OR_PATHS] = None,
) -> None:
    """See how a text is cut into tokens, and why. A large input is summarised.

    $ tokcli inspect -t gpt2 "The quick brown fox"
    $ tokcli inspect -t gpt-4o --words "How many r's are in strawberry?"
    $ tokcli inspect -t bert --explain "unaffable"
    $ tokcli inspect corpus.txt --html corpus.html
    """
    check_page(html, tokenizer.paths_read(), inputs, output)
    as_json = output.format == "json"
    try:
        result = api.inspect(
            texts_and_paths(inputs),
            tokenizer,
            view=view,
            words=words,
            bytes=bytes,
            explain=explain,
            nbest=nbest,
            summary=summary,
            start=start,
            rows=rows,
            all=all,
            add_special=specials.add_special,
            allow_special=specials.allow_special,
            threads=output.threads,
            observer=output.observer,
            _listing=_listing(as_json, as_page=html is not None),
        )
    except TooManyTokens as error:
        raise TokcliError(
            f"{Message.of(error).first_line()}\n"
            "Choose some with --start and --rows, or use tokcli encode --offsets chars."
        ) from None
    note_long_drawing(len(result.tokens), html, output)
    screen_rows = _SCREEN_ROWS_OF_LARGE if result.is_large else _SCREEN_ROWS
    window = api.token_window(start, rows, all, screen_rows)
    if html is not None:
        page_window = api.token_window(start, rows, all, _PAGE_LISTING.rows)
        write_page(html, output, inspect_page(result, page_window))
    if as_json and not (result.is_complete or rows or all):
        output.observer.warning(
            f'"tokens" lists only some of the {result.stats.tokens:,}. For every one, add --all.'
        )
    if as_json and view:
        output.observer.warning("--view chooses parts of the screen. The JSON has them all.")
    is_short = result.stats.bytes <= _SCREEN_LISTING.max_whole_bytes
    viewport = Viewport(
        table=window,
        text=api.token_window(start, None, all or (is_short and not start), _SCREEN_LISTING.rows),
        height=shutil.get_terminal_size().lines if output.is_terminal else None,
        wants_details=words or bytes or summary or bool(result.explanations),
    )
    output.report(result, partial(inspect_view, viewport=viewport))
    if result.spelled_special:  # after the report, which would push it off the screen
        spelled = visible(result.spelled_special)
        output.observer.notice(f"{spelled} is read as text. For the token, add --allow-special.")
    if advice := unquoted_advice(inputs.paths):
        output.observer.notice(advice)


def _listing(as_json: bool, as_page: bool) -> api.Listing:
    """Enough tokens for each output that is written, and no more, since listing them is slow."""
    listing = api.DEFAULT_LISTING if as_json else _SCREEN_LISTING
    if not as_page:
        return listing
    return listing._replace(
        max_whole_bytes=max(listing.max_whole_bytes, _PAGE_LISTING.max_whole_bytes),
        rows=max(listing.rows, _PAGE_LISTING.rows),
    )
