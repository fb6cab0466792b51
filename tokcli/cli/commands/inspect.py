"""`tokcli inspect`."""

from tokcli.cli.flags import Annotated, command, panel
from tokcli.cli.options import TEXTS_OR_PATHS, Inputs, OneTokenizer, Specials
from tokcli.cli.output import Output
from tokcli.cli.pages import HTML_FLAG, check_page, write_page
from tokcli.cli.text_arguments import texts_and_paths
from tokcli.engine.errors import TokcliError
from tokcli.engine.metrics import BoundTokenizer
from tokcli.engine.runtime.encoding import Losses
from tokcli.render.common.layout import Drawing
from tokcli.render.inspect.page import inspection_page
from tokcli.render.inspect.view import View
from tokcli.tools.common.named_inputs import named_documents
from tokcli.tools.inspect.explain import Explainer
from tokcli.tools.inspect.reading import EVERYTHING, Inspection

view_flag = panel("Views")


ROWS, ROWS_OF_LARGE, ROWS_OF_PAGE = 50, 20, 2_000
N_BEST = 5
# The bytes up to which an input is given whole: on the screen, explained, on a page, as JSON.
SMALL, SMALL_EXPLAINED, SMALL_PAGE, SMALL_JSON = 4_000, 20_000, 100_000, 1_000_000


@command(formats=("table", "json"))
def inspect(
    words: Annotated[bool, view_flag("--words", "Each word with its pieces.")] = False,
    characters: Annotated[
        bool, view_flag("--bytes", "Each character's code point, bytes and tokens.")
    ] = False,
    explain: Annotated[bool, view_flag("--explain", "Each stage, and why each token.")] = False,
    nbest: Annotated[
        int | None,
        view_flag("--nbest", f"Unigram: explain N cuts. Default: {N_BEST}.", "N", min=1, max=100),
    ] = None,
    summary: Annotated[bool, view_flag("--summary", "Summarise even a small input.")] = False,
    start: Annotated[int, view_flag("--start", "Start at this token.", "INDEX", min=0)] = 0,
    rows: Annotated[int | None, view_flag("--rows", "Show this many tokens.", "N", min=1)] = None,
    everything: Annotated[bool, view_flag("--all", "Show every token.")] = False,
    *,
    tokenizer: OneTokenizer,
    inputs: Inputs,
    specials: Specials,
    output: Output,
    html: Annotated[str | None, HTML_FLAG] = None,
    paths: Annotated[list[str] | None, TEXTS_OR_PATHS] = None,
) -> None:
    """See how a text is cut, and why. A large input is summarised.

    $ tokcli inspect -t gpt2 "The quick brown fox"
    $ tokcli inspect -t gpt-4o --words "How many r's are in strawberry?"
    $ tokcli inspect -t bert --explain "unaffable"
    $ tokcli inspect corpus.txt --html corpus.html
    """
    if rows and everything:
        raise TokcliError("--rows and --all disagree. Give one of them.")
    check_page(html, [tokenizer.ref], inputs, output)
    explain, as_json = explain or nbest is not None, output.format == "json"
    documents = named_documents(texts_and_paths(inputs), output.threads, output.observer)
    bound = BoundTokenizer(
        tokenizer.load(output.observer), specials.allow_special, specials.add_special
    )
    if nbest and (model := bound.tokenizer.model) != "unigram":
        name = bound.tokenizer.name
        raise TokcliError(f"--nbest needs a Unigram model, and {name} is {model}. Use --explain.")
    rows = EVERYTHING.stop if everything else rows
    small = max(SMALL, SMALL_JSON * as_json, SMALL_PAGE * (html is not None))
    if explain:
        small = SMALL_EXPLAINED
    elif start or rows:
        small = 0
    # A page has room for more than a screen has.
    wanted = range(start, start + (rows or (ROWS_OF_PAGE if html else ROWS)))
    inspection = Inspection(bound, documents, wanted, small, must_be_small=explain)
    stats = inspection.stats
    if start and start >= stats.tokens:
        raise TokcliError(f"--start {start} is past the end: there are {stats.tokens:,} tokens.")
    Losses(stats.unknown, stats.dropped).warn(output.observer)

    is_large = stats.bytes > SMALL
    explainer = Explainer(bound) if explain else None
    view = View(
        inspection,
        window=range(start, start + (rows or (ROWS_OF_LARGE if is_large else ROWS))),
        is_large=is_large,
        words=words,
        characters=characters,
        summary=summary or is_large,
        explained=[
            (explainer, explainer.explain(p)) for p in inspection.aligned_texts if explainer
        ],
        nbest=nbest or N_BEST,
    )
    if html is not None:
        write_page(html, output, inspection_page(view))
    if as_json:
        if not (inspection.is_complete or rows):
            output.observer.warning(
                f'"tokens" lists only some of the {stats.tokens:,}. For every one, add --all.'
            )
        output.write_json(view.report())
    else:
        output.show(Drawing(view.lines))
