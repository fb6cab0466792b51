"""The summary of a large input, as charts that the terminal and the page both draw."""

from collections.abc import Iterator
from typing import NamedTuple

from rich.text import Text

from tokcli.render.common.layout import GAP, Cell, Screen, bar, column_widths, heading, table
from tokcli.render.common.numbers import percent
from tokcli.render.common.tokens import chip, clip, shown
from tokcli.tools.inspect.result import TOP, InspectResult, WordCost

_MAX_LABEL_WIDTH = 28
_MAX_BAR_WIDTH = 60


class Chart(NamedTuple):
    title: str
    note: str
    header: tuple[str, ...]
    rows: list[tuple[list[Cell], int]]  # a label and its figures, and the length of its bar


def charts(result: InspectResult) -> list[Chart]:
    stats, summary, vocabulary = result.stats, result.summary, result.tokenizer.vocabulary
    histogram = Chart(
        "Tokens per word", "by Unicode word boundaries", ("Tokens", "Words", "Share"), []
    )
    for label, words in summary.labelled_histogram().items():
        cells: list[Cell] = [label, f"{words:,}", percent(words / stats.words)]
        histogram.rows.append((cells, words))
    share = percent(result.vocabulary_share)
    used = f"{len(summary.token_counts):,} distinct, {share} of the vocabulary"
    commonest = Chart("Commonest tokens", used, ("Token", "ID", "Count", "Share"), [])
    for rank, (id, count) in enumerate(summary.token_counts[:TOP]):
        token = clip(chip(vocabulary.bytes(id), rank, vocabulary.kind(id)), _MAX_LABEL_WIDTH)
        cells = [token, Text(str(id), "accent"), f"{count:,}", percent(count / stats.tokens)]
        commonest.rows.append((cells, count))
    if not stats.has_words:
        return [commonest]
    costliest = [(_word_cells(word), word.tokens) for word in summary.costliest_words[: TOP // 2]]
    most_split = [
        ([*_word_cells(word), f"{extra:,}"], extra)
        for word in summary.most_split_words
        for extra in [(word.tokens - 1) * word.occurrences]
    ]
    header = ("Word", "Tokens", "Count")
    found = (
        histogram,
        commonest,
        Chart("Costliest words", "each time that they occur", header, costliest),
        Chart(
            "Most worth a token",
            "by what a token of their own saves",
            (*header, "Saves"),
            most_split,
        ),
    )
    return [chart for chart in found if chart.rows]


def _word_cells(word: WordCost) -> list[Cell]:
    return [
        clip(Text(shown(word.word)), _MAX_LABEL_WIDTH),
        f"{word.tokens:,}",
        f"{word.occurrences:,}",
    ]


def summary_view(result: InspectResult, screen: Screen) -> Iterator[Text]:
    for number, (title, note, header, rows) in enumerate(charts(result)):
        taken = sum(width + GAP for width in column_widths([header, *(cells for cells, _ in rows)]))
        room, longest = max(min(screen.width - taken, _MAX_BAR_WIDTH), 1), max(n for _, n in rows)
        drawn = [
            [*cells, bar(length / longest, room, f"series.{number}")] for cells, length in rows
        ]
        yield from heading(title, screen, note)
        yield from table(drawn, "<" + ">" * (len(header) - 1) + "<", screen, (*header, ""))
