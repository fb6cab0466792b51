"""The sections of `compare`."""

from collections.abc import Iterator

from rich.text import Text

from tokcli.engine.tools.compare import Comparison, Difference, Result
from tokcli.engine.tools.compare_vocabularies import Overlap
from tokcli.render.figures import dollars
from tokcli.render.passages import token_chip
from tokcli.render.tables import (
    GAP,
    Cell,
    Screen,
    bar,
    column_widths,
    heading,
    percent,
    ratio,
    remark,
    table,
)
from tokcli.render.theme import SERIES_COLORS
from tokcli.render.tokens import chip, clip, name_text, shown, side_by_side

_WIDEST_NAME = 22
_WIDEST_BAR = 40


def tokenizer_names(comparison: Comparison, screen: Screen) -> list[Text]:
    width = _WIDEST_NAME * screen.width // 78
    return [name_text(each.tokenizer.name, width) for each in comparison.encodings]


def drift(result: Result) -> str:
    if result.drift is None:
        return "–"
    return ("+" if result.drift > 0 else "-" if result.drift else "") + percent(abs(result.drift))


def verdict(result: Result, rivals: int) -> str:
    return "lossy" if not result.stats.lossless else "best" * (result.best and rivals > 1)


def density(result: Result) -> str:
    stats = result.stats
    return ratio(stats.tokens_per_word) if stats.has_words else ratio(stats.tokens_per_char) + "*"


def groups(comparison: Comparison) -> list[list[Result]]:
    """A sum of translations means nothing."""
    results = comparison.results
    return results + [comparison.totals] * (len(results) > 1 and not comparison.reference)


def notes(comparison: Comparison) -> Iterator[str]:
    results = [result for group in comparison.results for result in group]
    if reference := comparison.reference:
        yield (
            f"Premium: tokens for each one that {reference.name} takes. "
            "Fits: how much of the same content a context window holds."
        )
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
                cause = f"{percent(stats.unknown_rate)} of its tokens are unknown"
            yield f"Lossy, and so not ranked: {total.tokenizer.name}, as {cause}."


def columns(result: Result, which: int) -> dict[str, str]:
    """The figures that follow a result's tokens. Prices take the place of densities."""
    found = {"Drift": drift(result) if which else ""}
    if result.premium is not None:
        found |= {"Premium": f"{result.premium:.2f}×", "Fits": percent(result.fits)}
    elif not result.pricing:
        found |= {"Tok/word": density(result), "B/tok": ratio(result.stats.bytes_per_token)}
    about = "~" * result.is_estimate
    if result.cost is not None:
        found["Cost"] = about + dollars(result.cost)
    if result.context_share is not None:
        found["Context"] = about + percent(result.context_share)
    return found


def lengths(comparison: Comparison, group: list[Result]) -> list[float]:
    """Of bars, up to 1. Parallel texts share a scale, and any other input has its own."""
    scope = comparison.results if comparison.reference else [group]
    most = max(result.stats.tokens for results in scope for result in results)
    return [result.stats.tokens / (most or 1) for result in group]


def results_table(comparison: Comparison, screen: Screen) -> Iterator[Text]:
    names, found = tokenizer_names(comparison, screen), groups(comparison)
    rows: list[list[Cell]] = []
    bars: dict[int, tuple[float, str]] = {}
    for group in found:
        scaled = lengths(comparison, group)
        for which, result in enumerate(group):
            word = verdict(result, len(group))
            style = "muted" if word == "lossy" else f"series.{which % len(SERIES_COLORS)}"
            bars[len(rows)] = scaled[which], style
            label = input_name(result.input, _WIDEST_NAME * screen.width // 78)
            rows.append(
                [
                    label if len(found) > 1 and not which else "",
                    names[which],
                    Text(f"{result.stats.tokens:,}", "title" if word == "best" else ""),
                    "",
                    *columns(result, which).values(),
                    Text(word, "good" if word == "best" else "warning"),
                ]
            )
        rows += [[""] * len(rows[-1])] * (len(group) > 1)
    rows = rows[: max(bars) + 1]
    header = ["Input", "Tokenizer", "Tokens", "", *columns(found[0][0], 0), ""]
    used = [any(column) for column in zip(*rows, strict=True)]
    taken = sum(
        (w + GAP) * use for w, use in zip(column_widths([header, *rows]), used, strict=True)
    )
    for index, (length, style) in bars.items():
        rows[index][3] = bar(length, min(max(screen.width - taken, 6), _WIDEST_BAR), style)
    alone = len(found) == 1 and not comparison.cuts
    yield from heading("Tokens", screen, input_name(found[0][0].input, 50).plain * alone)
    yield from table(rows, "<<><" + ">" * (len(header) - 5) + "<", screen, header)
    for number, note in enumerate(notes(comparison)):
        yield from [Text()] * (number == 0)
        yield from remark(name_text(note, 1000, "muted"), screen)


def input_name(name: str, width: int) -> Text:
    """A path is known by its end, and a text by its start."""
    is_text = any(map(str.isspace, name)) and "/" not in name
    return clip(name_text(name, 1000), width) if is_text else name_text(name, width)


def first_difference(
    comparison: Comparison, difference: Difference, screen: Screen
) -> Iterator[Text]:
    place = input_name(difference.place, screen.width // 2).plain
    yield from heading("First difference", screen, f"{place}, token {difference.token:,}")
    rows: list[list[Cell]] = []
    for name, id, passage in zip(
        tokenizer_names(comparison, screen), difference.ids, difference.passages, strict=True
    ):
        tokens, at = passage.tokens, difference.at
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
    labels = ("Shared", Text.assemble("Only in ", first), Text.assemble("Only in ", second))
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
