"""The sections of `compare`."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice

from rich.text import Text

from tokcli.render.common.escapes import visible
from tokcli.render.common.layout import (
    GAP,
    Cell,
    Screen,
    bar,
    column_widths,
    heading,
    remark,
    table,
)
from tokcli.render.common.numbers import NO_VALUE, dollars, percent, ratio
from tokcli.render.common.theme import SERIES_COLORS
from tokcli.render.common.token_text import token_chip
from tokcli.render.common.tokens import cells, chip, clip, contained, name_text, shown, side_by_side
from tokcli.tools.compare.reading import Comparison, Difference, Result
from tokcli.tools.compare.vocabularies import Overlap

_MAX_NAME_WIDTH = 22
_MIN_BAR_WIDTH, _MAX_BAR_WIDTH = 10, 50


def tokenizer_names(comparison: Comparison, screen: Screen) -> list[Text]:
    width = _MAX_NAME_WIDTH * screen.width // 78
    return [name_text(each.tokenizer.name, width) for each in comparison.bound_tokenizers]


def drift(result: Result) -> str:
    if result.drift is None:
        return NO_VALUE
    return ("+" if result.drift > 0 else "-" if result.drift else "") + percent(abs(result.drift))


def verdict(result: Result, group: Sequence[Result]) -> str:
    """Where all are level, none is marked."""
    if not result.stats.lossless:
        return "lossy"
    return "best" if result.best and not all(rival.best for rival in group) else ""


def density(result: Result) -> str:
    stats = result.stats
    return ratio(stats.tokens_per_word) if stats.has_words else ratio(stats.tokens_per_char) + "*"


def groups(comparison: Comparison) -> list[list[Result]]:
    """Translations go from the cheapest to the dearest, and their sum would mean nothing."""
    results = comparison.results
    if comparison.reference:
        return sorted(results, key=lambda group: group[0].premium or 0)
    return results + [comparison.totals] * (len(results) > 1)


def shared_folder(comparison: Comparison) -> str:
    """What all the inputs' names start with, up to a slash, if they are files."""
    names = [group[0].input for group in comparison.results]
    first = names[0]
    folders = (first[: at + 1] for at in reversed(range(len(first))) if first[at] == os.sep)
    shared = (one for one in folders if all(name.startswith(one) for name in names))
    return next(shared, "") if all(map(os.path.exists, names)) else ""


def notes(comparison: Comparison) -> Iterator[str]:
    results = [result for group in comparison.results for result in group]
    if reference := comparison.reference:
        name = reference.name.removeprefix(shared_folder(comparison))
        yield f"Premium: tokens for each one that {name} takes."
        yield f"Fits: how much of the content a window holds, if {name} would fill it."
    elif not comparison.pricing and not all(result.stats.has_words for result in results):
        yield "* Per character: this script has no spaces, so its words are not a fair measure."
    if (pricing := comparison.pricing) and pricing.has_price:
        yield f"Cost: each document is one request ({pricing.source})."
    if pricing and pricing.context:
        yield f"Context: the largest document's share of {pricing.context:,} tokens."
    if any(total.is_estimate for total in comparison.totals):
        yield "~ marks an estimate: this is not the model's own tokenizer."
    for total in comparison.totals:
        if not total.stats.lossless:
            stats, cause = total.stats, "decoding does not give the text back"
            if stats.dropped:
                cause = f"it has no token for {stats.dropped:,} of the bytes"
            if stats.unknown:
                cause = f"{percent(stats.unknown_share)} of its tokens are unknown"
            yield f"Lossy, and so not ranked: {total.tokenizer.name}, as {cause}."


def columns(comparison: Comparison, result: Result, which: int) -> dict[str, str]:
    """The figures that follow a result's tokens. Prices take the place of densities."""
    found = {"Drift": drift(result) if which else ""}
    if result.premium is not None:
        found |= {"Premium": f"{result.premium:.2f}×", "Fits": percent(result.fits)}
    elif not result.pricing:
        found |= {"Per word": density(result), "Bytes/token": ratio(result.stats.bytes_per_token)}
    about = "~" * result.is_estimate
    if result.cost is not None:
        mean = (comparison.totals[0].cost or result.cost) / len(comparison.results)
        found["Cost"] = about + dollars(result.cost, max(2, 2 - mean.adjusted()) if mean else 2)
    if result.context_share is not None:
        found["Context"] = about + percent(result.context_share)
    return found


def lengths(comparison: Comparison) -> list[list[float]]:
    """Of each group's bars, up to 1. Parallel texts share a scale, and any other has its own."""
    counts = [[result.stats.tokens for result in group] for group in groups(comparison)]
    most = max(map(max, counts)) if comparison.reference else 0
    return [[tokens / (most or max(row) or 1) for tokens in row] for row in counts]


def results_table(comparison: Comparison, screen: Screen) -> Iterator[Text]:
    names, found = tokenizer_names(comparison, screen), groups(comparison)
    folder = shared_folder(comparison)
    labels = [group[0].input.removeprefix(folder) for group in found]
    header = ["Input", "Tokenizer", "Tokens", "", *columns(comparison, found[0][0], 0), ""]
    blocks = [[_row(comparison, group, n, name) for n, name in enumerate(names)] for group in found]
    rows = [row for block in blocks for row in block]
    widths = zip(column_widths([header, *rows]), zip(*rows, strict=True), strict=True)
    room = screen.width - sum(width + GAP for width, column in widths if any(column))
    # Names stand beside their rows if that leaves room for bars, and otherwise above them.
    widest = max(len("Input"), *(cells(input_name(label, screen.width)) for label in labels)) + GAP
    beside = len(found) > 1 and widest + _MIN_BAR_WIDTH <= room
    room = max(min(room - widest * beside, _MAX_BAR_WIDTH), 0)
    for block, group, label, bars in zip(blocks, found, labels, lengths(comparison), strict=True):
        block[0][0] = input_name(label, screen.width) if beside else ""
        for n, (row, length) in enumerate(zip(block, bars, strict=True)):
            style = f"series.{n % len(SERIES_COLORS)}" if group[n].stats.lossless else "muted"
            row[3] = bar(length, room, style) if room else ""
    alone = found[0][0].input if len(found) == 1 and not comparison.cuts else folder
    yield from heading("Tokens", screen, input_name(alone, screen.width - 12).plain)
    lines = table(rows, "<<><" + ">" * (len(header) - 5) + "<", screen, header)
    yield next(lines)
    for number, label in enumerate(labels):
        if number and len(names) > 1:
            yield Text()
        if len(found) > 1 and not beside:
            yield Text.assemble(input_name(label, screen.width), style="accent")
        yield from islice(lines, len(names))
    for number, note in enumerate(notes(comparison)):
        yield from [Text()] * (number == 0)
        yield from remark(contained(visible(note)), screen)


def _row(comparison: Comparison, group: list[Result], which: int, name: Text) -> list[Cell]:
    """With places left for the input's name and the bar."""
    result = group[which]
    word = verdict(result, group)
    tokens = Text(f"{result.stats.tokens:,}", "title" if word == "best" else "")
    figures = columns(comparison, result, which).values()
    return ["", name, tokens, "", *figures, Text(word, "good" if word == "best" else "warning")]


def input_name(name: str, width: int) -> Text:
    """A path is known by its end, and a text by its start."""
    is_text = any(map(str.isspace, name)) and "/" not in name
    return clip(Text(contained(visible(name))), width) if is_text else name_text(name, width)


def first_difference(
    comparison: Comparison, difference: Difference, screen: Screen
) -> Iterator[Text]:
    place = input_name(difference.place, screen.width // 2).plain
    yield from heading("First difference", screen, f"{place}, token {difference.token:,}")
    rows: list[list[Cell]] = []
    for name, id, aligned in zip(
        tokenizer_names(comparison, screen), difference.ids, difference.aligned_texts, strict=True
    ):
        tokens, at = aligned.tokens, difference.at
        before, here, after = (
            side_by_side(
                (token_chip(t, screen.color) for t in tokens if t.number in part), screen.color
            )
            for part in (range(at), range(at, at + 1), range(at + 1, at + len(tokens)))
        )
        ended = Text("ends here", "bad")
        found = Text.assemble(("▶ ", "warning"), here, " ", (str(id), "accent"))
        rows.append([name, clip(before, screen.width // 3), ended if id is None else found, after])
    yield from table(rows, "<><<", screen)


def ids_verdict(overlap: Overlap) -> str:
    if overlap.same_ids == overlap.shared:
        return "all with the same ID" if overlap.shared else ""
    return f"{overlap.same_ids:,} with the same ID, {overlap.shared - overlap.same_ids:,} without"


def shared(overlap: Overlap, screen: Screen) -> Iterator[Text]:
    first, second = (name_text(one.name, 24) for one in (overlap.first, overlap.second))
    yield from heading("Vocabularies", screen, f"{first.plain} and {second.plain}")
    counts = overlap.shared, overlap.only_first, overlap.only_second
    labels = (Text("Shared"), Text.assemble("Only in ", first), Text.assemble("Only in ", second))
    examples = (
        Text(ids_verdict(overlap), "good" if overlap.same_ids == overlap.shared else "warning"),
        *(
            Text(" ").join(chip(token, n) for n, token in enumerate(tokens))
            for tokens in (overlap.first_examples, overlap.second_examples)
        ),
    )
    rows: list[list[Cell]] = [
        [label, f"{number:,}", bar(number / max(counts), 8, f"series.{style}"), example]
        for label, number, example, style in zip(labels, counts, examples, (2, 0, 1), strict=True)
    ]
    yield from table(rows, "<><<", screen)
    if moved := overlap.moved_examples[:3]:
        listed = ", ".join(f"{shown(token)} {old} → {new}" for token, old, new in moved)
        yield from remark(f"IDs that differ: {listed}", screen)
