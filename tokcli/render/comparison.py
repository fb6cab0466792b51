"""The sections of `compare`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, zip_longest

from rich.text import Text

from tokcli.engine.tools.compare import Comparison, Difference, Result
from tokcli.engine.tools.compare_vocabularies import Overlap
from tokcli.engine.tools.measure_passage import Cluster, Passage
from tokcli.render.passages import cluster_chips, flow, token_chip
from tokcli.render.tables import (
    GAP,
    Cell,
    Screen,
    bar,
    column_widths,
    heading,
    pad,
    percent,
    ratio,
    remark,
    table,
)
from tokcli.render.theme import SERIES_COLORS, TOKEN_COLORS
from tokcli.render.tokens import DIVIDER, cells, chip, clip, name_text, shown, side_by_side

_WIDEST_NAME = 22
_WIDEST_BAR = 40


def _names(comparison: Comparison, screen: Screen) -> list[Text]:
    width = _WIDEST_NAME * screen.width // 78
    return [name_text(each.tokenizer.name, width) for each in comparison.encodings]


def segments(passages: Sequence[Passage]) -> Iterator[tuple[list[list[Cluster]], bool]]:
    """The text between the places where all cut it: each one's clusters, and if they differ."""
    rows = [list(passage.clusters()) for passage in passages]
    shared = set.intersection(*({one.start for one in row if one.text} for row in rows))
    grouped: dict[tuple[int, bool], list[list[Cluster]]] = {}
    for which, row in enumerate(rows):
        start = 0
        for cluster in row:
            is_edge = cluster.start in shared or cluster.start == len(passages[0].text)
            start = cluster.start if is_edge else start
            # A token with no text, such as BOS, stands apart from the text that follows it.
            key = start, bool(cluster.text) or not is_edge
            grouped.setdefault(key, [[] for _ in rows])[which].append(cluster)
    for _, versions in sorted(grouped.items(), key=lambda item: item[0]):
        # Whether a space joins the next word or is left out is a matter of style, not of cuts.
        shapes = {
            tuple((one.text.strip(), len(one.tokens)) for one in version if one.tokens)
            for version in versions
        }
        yield versions, len(shapes) > 1


def colored_segments(
    passages: Sequence[Passage],
) -> Iterator[tuple[list[list[tuple[Cluster, int]]], bool]]:
    """Each segment starts on one colour in all rows, so that what agrees looks alike."""
    last = [-1] * len(passages)
    for versions, differs in segments(passages):
        taken = {index % len(TOKEN_COLORS) for index in last}
        free = (n for n in range(last[0] + 1, last[0] + 7) if n % len(TOKEN_COLORS) not in taken)
        first, colored = next(free, last[0] + 1), []
        for which, version in enumerate(versions):
            indexes = count(first)
            colored.append([(one, next(indexes) if one.tokens else 0) for one in version])
            last[which] = next(indexes) - 1
        yield colored, differs


def cuts(comparison: Comparison, screen: Screen) -> Iterator[Text]:
    names, documents = _names(comparison, screen), comparison.cuts
    margin = max(map(cells, names)) + GAP
    inner = replace(screen, width=screen.width - margin)
    for number, (place, passages) in enumerate(documents):
        if number == 0:
            yield from heading("Cuts", screen, "^ marks where they differ" * (len(names) > 1))
        if len(documents) > 1 and place != passages[0].text:
            yield from [Text()] * bool(number)
            yield name_text(place, screen.width, "muted")
        elif number:
            yield Text()
        for index, (*rows, marks) in enumerate(_stacks(passages, inner)):
            yield from [Text()] * bool(index)
            for name, row in zip([*names, Text()], [*rows, marks], strict=True):
                line = Text.assemble(pad(name, margin), row)
                line.rstrip()
                yield from [line] * bool(line)


def _stacks(passages: Sequence[Passage], screen: Screen) -> Iterator[list[Text]]:
    """Each stack is a line for each tokenizer, and one of marks."""
    divider = "" if screen.color else DIVIDER
    stack, used = [Text() for _ in range(len(passages) + 1)], 0
    for versions, differs in colored_segments(passages):
        wrapped = (
            flow((t for one, n in row for t in cluster_chips(one, screen.color, n)), screen)
            for row in versions
        )
        for parts in zip_longest(*wrapped, fillvalue=Text()):
            width = max(map(cells, parts))
            if used and used + len(divider) + width > screen.width:
                yield stack
                stack, used = [Text() for _ in stack], 0
            for line, part in zip(stack, parts, strict=False):
                line.append(divider * bool(used)).append(pad(part, width))
            stack[-1].append(" " * len(divider) * bool(used))
            stack[-1].append(("^" if differs else " ") * width, "warning")
            used += width + len(divider) * bool(used)
        if versions[0] and versions[0][-1][0].text.endswith("\n"):
            yield stack
            stack, used = [Text() for _ in stack], 0
    if used:
        yield stack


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
    elif not all(result.stats.has_words for result in results):
        yield "* Per character: this script has no spaces, so its words are not a fair measure."
    for total in comparison.totals:
        if not total.stats.lossless:
            stats, cause = total.stats, "decoding does not give the text back"
            if stats.dropped:
                cause = f"it has no token for {stats.dropped:,} of the bytes"
            if stats.unknown:
                cause = f"{percent(stats.unknown_rate)} of its tokens are unknown"
            yield f"Lossy, and so not ranked: {total.tokenizer.name}, as {cause}."


def columns(comparison: Comparison, result: Result, which: int) -> dict[str, str]:
    """The figures that follow a result's tokens."""
    cells = {"Drift": drift(result) if which else ""}
    if result.premium is None:
        return cells | {"Tok/word": density(result), "B/tok": ratio(result.stats.bytes_per_token)}
    return cells | {"Premium": f"{result.premium:.2f}×", "Fits": percent(result.fits)}


def results_table(comparison: Comparison, screen: Screen) -> Iterator[Text]:
    names, found = _names(comparison, screen), groups(comparison)
    # With a reference, the inputs are alike and share a scale. Otherwise each has its own.
    largest = max(result.stats.tokens for group in found for result in group)
    rows: list[list[Cell]] = []
    bars: dict[int, tuple[float, str]] = {}
    for group in found:
        most = largest if comparison.reference else max(result.stats.tokens for result in group)
        for which, result in enumerate(group):
            word = verdict(result, len(group))
            style = "muted" if word == "lossy" else f"series.{which % len(SERIES_COLORS)}"
            bars[len(rows)] = result.stats.tokens / (most or 1), style
            label = input_name(result.input, _WIDEST_NAME * screen.width // 78)
            rows.append(
                [
                    label if len(found) > 1 and not which else "",
                    names[which],
                    Text(f"{result.stats.tokens:,}", "title" if word == "best" else ""),
                    "",
                    *columns(comparison, result, which).values(),
                    Text(word, "good" if word == "best" else "warning"),
                ]
            )
        rows += [[""] * len(rows[-1])] * (len(group) > 1)
    rows = rows[: max(bars) + 1]
    header = ["Input", "Tokenizer", "Tokens", "", *columns(comparison, found[0][0], 0), ""]
    used = [any(column) for column in zip(*rows, strict=True)]
    taken = sum(
        (w + GAP) * use for w, use in zip(column_widths([header, *rows]), used, strict=True)
    )
    for index, (share, style) in bars.items():
        rows[index][3] = bar(share, min(max(screen.width - taken, 6), _WIDEST_BAR), style)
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
        _names(comparison, screen), difference.ids, difference.passages, strict=True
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
