"""The screen of `inspect`. `window` holds the numbers of the tokens that its tables show."""

from collections.abc import Iterator

from rich.text import Text

from tokcli.render.common.layout import Screen
from tokcli.render.inspect import sections
from tokcli.render.inspect.explain import explanation_view
from tokcli.render.inspect.summary import summary_view
from tokcli.tools.inspect.result import InspectResult


def inspect_view(result: InspectResult, screen: Screen, window: range) -> Iterator[Text]:
    shown = result.aligned_texts
    if result.is_large:
        shown = tuple(part for aligned in shown if (part := aligned.within(window)))
    yield from sections.text_section(result, shown, screen)
    if result.shows_words or result.shows_characters or result.explanations:
        yield from details(result, window, screen)
    else:
        yield from sections.token_table(result.aligned_texts, window, screen)
    yield from sections.more_rows(result, window, screen)
    yield from sections.statistics(result, screen)
    if result.shows_summary and result.stats.tokens:
        yield from summary_view(result, screen)


def details(result: InspectResult, window: range, screen: Screen) -> Iterator[Text]:
    """The views that were asked for, which replace the table of tokens."""
    if result.shows_words:
        yield from sections.word_table(result, window, screen)
    if result.shows_characters:
        yield from sections.byte_table(result, window, screen)
    for explanation in result.explanations:
        yield from explanation_view(explanation, result.tokenizer.model, window, screen)
