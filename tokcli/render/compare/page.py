"""The result of `compare` as a web page."""

from collections.abc import Sequence

from rich.text import Text

from tokcli.render.common.escapes import visible
from tokcli.render.common.html import Bar, PageCell, Row, Table, page_chip
from tokcli.render.common.markup import render_page
from tokcli.render.common.numbers import counted
from tokcli.render.common.page_text import legend
from tokcli.render.common.theme import SERIES_COLORS
from tokcli.render.compare import metrics, sections
from tokcli.render.compare.cuts import excerpt_note
from tokcli.render.compare.page_cuts import document_cuts
from tokcli.tools.compare.result import AlignedDocument, CompareResult, Difference
from tokcli.tools.compare.vocabularies import Overlap

_MAX_INPUT_WIDTH = 60
_MOVED_EXAMPLES = 5


def compare_page(result: CompareResult) -> str:
    names = [visible(tokenizer.name) for tokenizer in result.tokenizers]
    documents = [
        document_cuts(_label(result, document), document.aligned_texts, n)
        for n, document in enumerate(result.page_excerpt.documents)
    ]
    lines = (line for one in documents for stack in (one.leads, *one.stacks) for line in stack)
    difference = result.first_difference if result.checks_same else None
    is_same = result.checks_same and result.same
    return render_page(
        "compare.html",
        title="Tokenizers compared" if result.by_input else "Vocabularies compared",
        subtitle=", ".join(names),
        names=names,
        results=_results(result, names) if result.by_input else None,
        result_notes=list(map(visible, sections.notes(result))) if result.by_input else [],
        metrics=_metrics(result, names) if result.metrics else None,
        metric_notes=list(metrics.notes(result)) if result.metrics else [],
        training=_facts(sections.training_facts(result.training)) if result.training else None,
        documents=documents,
        shows_ids=result.shows_ids or len(documents) == 1,
        looks=list(legend(lines)),
        cut_notes=[] if result.page_excerpt.is_whole else [excerpt_note(result)],
        overlaps=[(_pair(one), _shared(one), _moved(one)) for one in result.overlaps],
        difference=_difference(difference, names) if difference else None,
        same_over=counted(result.totals[0].stats.tokens, "token") if is_same else "",
    )


def _label(result: CompareResult, document: AlignedDocument) -> str:
    """A text that is named by itself needs none."""
    if result.training or document.location == document.aligned_texts[0].text:
        return ""
    return sections.input_name(document.location, _MAX_INPUT_WIDTH).plain


def _facts(facts: dict[str, str]) -> Table:
    return Table((), "<<", [Row([Text(label, "muted"), value]) for label, value in facts.items()])


def _results(result: CompareResult, names: Sequence[str]) -> Table:
    groups, folder = sections.groups(result), sections.shared_folder(result)
    rows = []
    for group, lengths in zip(groups, sections.lengths(result), strict=True):
        label = sections.input_name(group[0].input.removeprefix(folder), _MAX_INPUT_WIDTH)
        for n, (measurement, length) in enumerate(zip(group, lengths, strict=True)):
            verdict = sections.verdict(measurement, group)
            style = "muted" if verdict == "lossy" else f"series.{n % len(SERIES_COLORS)}"
            cells: list[PageCell] = [
                label if n == 0 and len(groups) > 1 else "",
                names[n],
                Text(f"{measurement.stats.tokens:,}", "title" if verdict == "best" else ""),
                Bar(length, style) if length else "",
                *sections.figures(result, measurement, n).values(),
                Text(verdict, "good" if verdict == "best" else "warning"),
            ]
            rows.append(Row(cells))
    titles = list(sections.figures(result, groups[0][0], 0))
    header = ("Input", "Tokenizer", "Tokens", "", *titles, "")
    return Table(header, "<<><" + ">" * len(titles) + "<", rows)


def _metrics(result: CompareResult, names: Sequence[str]) -> Table:
    found, rows = metrics.figures(result), []
    for name, row in zip(names, found, strict=True):
        *values, verdict = row.values()
        rows.append(Row([name, *values, Text(verdict, "warning")]))
    return Table(("Tokenizer", *found[0]), "<>>>>>><", rows)


def _pair(overlap: Overlap) -> str:
    return visible(f"{overlap.first.name} and {overlap.second.name}")


def _shared(overlap: Overlap) -> Table:
    largest = max(overlap.shared, overlap.only_first, overlap.only_second)
    style = "good" if overlap.same_ids == overlap.shared else "warning"
    parts: list[tuple[str, int, int, PageCell]] = [
        ("Shared", overlap.shared, 2, Text(sections.ids_verdict(overlap), style))
    ]
    sides = (
        (overlap.first, overlap.only_first, overlap.first_examples),
        (overlap.second, overlap.only_second, overlap.second_examples),
    )
    for series, (tokenizer, count, examples) in enumerate(sides):
        chips = [page_chip(token, n) for n, token in enumerate(examples)]
        parts.append((f"Only in {visible(tokenizer.name)}", count, series, chips))
    rows = [
        Row([label, f"{count:,}", Bar(count / largest, f"series.{series}"), examples])
        for label, count, series, examples in parts
    ]
    return Table(("", "Tokens", "", ""), "<><<", rows)


def _moved(overlap: Overlap) -> Table:
    """Some shared tokens whose IDs differ."""
    rows = [
        Row([[page_chip(token, n)], *(Text(str(id), "accent") for id in ids)])
        for n, (token, *ids) in enumerate(overlap.moved_examples[:_MOVED_EXAMPLES])
    ]
    ids_in = (f"ID in {visible(one.name)}" for one in (overlap.first, overlap.second))
    return Table(("Token", *ids_in), "<>>", rows)


def _difference(difference: Difference, names: Sequence[str]) -> tuple[str, Table]:
    """Where it is, and each tokenizer's tokens around it."""
    rows, at = [], difference.number
    for name, id, aligned in zip(names, difference.ids, difference.aligned_texts, strict=True):
        chips = {one.number: page_chip(one.data, one.number, one.kind) for one in aligned.tokens}
        cells: list[PageCell] = [
            name,
            [chip for number, chip in chips.items() if number < at],
            [chips[at]] if at in chips else "",
            Text("ends here", "bad") if id is None else Text(str(id), "accent"),
            [chip for number, chip in chips.items() if number > at],
        ]
        rows.append(Row(cells))
    location = sections.input_name(difference.location, _MAX_INPUT_WIDTH).plain
    table = Table(("Tokenizer", "Before", "Token", "ID", "After"), "<<<><", rows)
    return f"{location}, token {difference.index:,}", table
