"""`tokcli inspect`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from rich.text import Text
from typer import Argument

from tokcli.cli.options import command, output_flag, panel
from tokcli.cli.settings import Output, Specials, TokenizerChoice
from tokcli.engine.errors import TokcliError
from tokcli.engine.streams.encoding import warn_of_losses
from tokcli.engine.streams.inputs import Inputs
from tokcli.engine.tools.explain import Explainer, Explanation
from tokcli.engine.tools.measure import Encoding
from tokcli.engine.tools.measure_inputs import shown_documents
from tokcli.engine.tools.measure_summary import EVERYTHING, Inspection
from tokcli.render import inspection as views
from tokcli.render import reports
from tokcli.render.explain import explanation_view
from tokcli.render.tables import Drawing, Screen

view_flag = panel("Views")

TextsOrPaths = Annotated[
    list[str] | None,
    Argument(
        help="Texts, files or folders. None, or -, is stdin.",
        metavar="[TEXT|PATH]...",
        show_default=False,
    ),
]

ROWS, ROWS_OF_LARGE = 50, 20
N_BEST = 5
# The bytes up to which an input is given whole: on the screen, explained, on a page, as JSON.
SMALL, SMALL_EXPLAINED, SMALL_PAGE, SMALL_JSON = 4_000, 20_000, 100_000, 1_000_000


@command(formats=("table", "json"))
def inspect(
    inputs: Inputs,
    words: Annotated[bool, view_flag("--words", "Each word with its pieces.")] = False,
    characters: Annotated[
        bool, view_flag("--bytes", "Each character's code point, bytes and tokens.")
    ] = False,
    explain: Annotated[bool, view_flag("--explain", "Each stage, and why each token.")] = False,
    n_best: Annotated[
        int | None,
        view_flag("--nbest", f"Unigram: explain N segmentations ({N_BEST}).", "N", min=1, max=100),
    ] = None,
    summary: Annotated[bool, view_flag("--summary", "Summarise even a small input.")] = False,
    start: Annotated[int, view_flag("--from", "Start at this token.", "INDEX", min=0)] = 0,
    rows: Annotated[int | None, view_flag("--rows", "Show this many tokens.", "N", min=1)] = None,
    everything: Annotated[bool, view_flag("--all", "Show every token.")] = False,
    *,
    tokenizer: TokenizerChoice,
    specials: Specials,
    output: Output,
    paths: TextsOrPaths = None,
) -> None:
    """See how a text is cut, and why. A large input is summarised.

    $ tokcli inspect -t gpt2 "The quick brown fox"
    $ tokcli inspect -t gpt-4o --words "How many r's are in strawberry?"
    $ tokcli inspect -t bert --explain "unaffable"
    $ tokcli inspect corpus.txt --html corpus.html
    """
    if rows and everything:
        raise TokcliError("--rows and --all disagree. Give one of them.")
    explain, as_json = explain or n_best is not None, output.format == "json"
    documents = shown_documents(inputs, output.threads, output.observer)
    encoding = Encoding(tokenizer.load(output.observer), specials.allow, specials.add)
    if n_best and (model := encoding.tokenizer.model) != "unigram":
        name = encoding.tokenizer.name
        raise TokcliError(f"--nbest needs a Unigram model, and {name} is {model}. Use --explain.")
    rows = EVERYTHING.stop if everything else rows
    small = SMALL_JSON if as_json else SMALL
    if explain:
        small = SMALL_EXPLAINED
    elif start or (rows and not everything):
        small = 0
    wanted = range(start, start + (rows or (ROWS if start else ROWS_OF_LARGE)))
    inspection = Inspection(encoding, documents, wanted, small, must_be_small=explain)
    stats = inspection.stats
    if start and start >= stats.tokens:
        raise TokcliError(f"--from {start} is past the end: there are {stats.tokens:,} tokens.")
    warn_of_losses(output.observer, stats.unknown, stats.dropped)

    explainer = Explainer(encoding) if explain else None
    view = View(
        inspection,
        window=wanted if inspection.is_large else range(start, start + (rows or ROWS)),
        words=words,
        characters=characters,
        summary=summary or stats.bytes > SMALL,
        explained=[(explainer, explainer.explain(p)) for p in inspection.passages if explainer],
        n_best=n_best or N_BEST,
    )
    if as_json:
        if not (inspection.is_complete or rows):
            output.observer.warning(
                f'"tokens" lists only some of the {stats.tokens:,}. For every one, add --all.'
            )
        output.write_json(view.report())
    else:
        output.show(Drawing(view.lines))


@dataclass(frozen=True)
class View:
    """An inspection, with the parts of it that were asked for."""

    inspection: Inspection
    window: range
    words: bool
    characters: bool
    summary: bool
    explained: list[tuple[Explainer, Explanation]]
    n_best: int

    def lines(self, screen: Screen) -> Iterator[Text]:
        inspection, window = self.inspection, self.window
        yield from views.text_section(inspection, screen)
        if self.words:
            yield from views.word_table(inspection, window, screen)
        if self.characters:
            yield from views.byte_table(inspection, window, screen)
        for explainer, explanation in self.explained:
            yield from explanation_view(explainer, explanation, window, self.n_best, screen)
        if not (self.words or self.characters or self.explained):
            yield from views.token_table(inspection.passages, window, screen)
        yield from views.more_rows(inspection, window, screen)
        yield from views.statistics(inspection, screen)
        if self.summary and inspection.stats.tokens:
            yield from views.summary(inspection, screen)

    def report(self) -> reports.Record:
        report = reports.inspection_report(
            self.inspection, words=self.words, characters=self.characters, summary=self.summary
        )
        if self.explained:
            report["explanations"] = [
                reports.explanation_report(*pair, self.n_best) for pair in self.explained
            ]
        return report
