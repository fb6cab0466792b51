"""The summary of a large input, as charts that the terminal and the page both draw."""

from collections.abc import Iterator
from typing import NamedTuple

from rich.text import Text

from tokcli.render.common.layout import GAP, Cell, Screen, bar, column_widths, heading, table
from tokcli.render.common.numbers import percent
from tokcli.render.common.tokens import chip, clip, shown
from tokcli.tools.inspect.reading import MAX_HISTOGRAM_TOKENS, Inspection, WordCost

TOP = 10  # rows in each list
_MAX_LABEL_WIDTH = 28
_MAX_BAR_WIDTH = 60


class Chart(NamedTuple):
    title: str
    note: str
    header: tuple[str, ...]
    rows: list[tuple[list[Cell], int]]  # a label and its figures, and the length of its bar


def histogram_label(tokens: int) -> str:
    return f"{tokens}+" if tokens == MAX_HISTOGRAM_TOKENS else str(tokens)


def charts(inspection: Inspection) -> list[Chart]:
    stats, vocabulary = inspection.stats, inspection.bound.tokenizer.vocabulary
    histogram = Chart(
        "Tokens per word", "by Unicode word boundaries", ("Tokens", "Words", "Share"), []
    )
    for tokens, words in inspection.histogram.items():
        cells: list[Cell] = [histogram_label(tokens), f"{words:,}", percent(words / stats.words)]
        histogram.rows.append((cells, words))
    share = percent(inspection.vocabulary_share)
    used = f"{len(inspection.used):,} distinct, {share} of the vocabulary"
    commonest = Chart("Commonest tokens", used, ("Token", "ID", "Count", "Share"), [])
    for place, (id, count) in enumerate(inspection.used.most_common(TOP)):
        token = clip(chip(vocabulary.bytes(id), place, vocabulary.kind(id)), _MAX_LABEL_WIDTH)
        cells = [token, Text(str(id), "accent"), f"{count:,}", percent(count / stats.tokens)]
        commonest.rows.append((cells, count))
    if not stats.has_words:
        return [commonest]
    costliest = [(_word_cells(word), word.tokens) for word in inspection.costliest(TOP // 2)]
    most_split = [
        ([*_word_cells(word), f"{extra:,}"], extra)
        for word in inspection.most_split(TOP)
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


def summary_view(inspection: Inspection, screen: Screen) -> Iterator[Text]:
    for number, (title, note, header, rows) in enumerate(charts(inspection)):
        taken = sum(width + GAP for width in column_widths([header, *(cells for cells, _ in rows)]))
        room, most = max(min(screen.width - taken, _MAX_BAR_WIDTH), 1), max(n for _, n in rows)
        drawn = [[*cells, bar(length / most, room, f"series.{number}")] for cells, length in rows]
        yield from heading(title, screen, note)
        yield from table(drawn, "<" + ">" * (len(header) - 1) + "<", screen, (*header, ""))
