"""The report of `tokcli convert`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict

from rich.text import Text

from tokcli.engine.tools.convert.conversion import TITLES, Conversion
from tokcli.engine.tools.convert.proof import Cut, Difference
from tokcli.render.escapes import visible
from tokcli.render.tables import Cell, Screen, heading, remark, table
from tokcli.render.tokens import chip, shown, side_by_side


def as_json(conversion: Conversion, written: bool) -> dict[str, object]:
    return {
        "source": conversion.source.name,
        "to": conversion.target,
        "fingerprint": conversion.converted.fingerprint,
        "exact": conversion.exact,
        "written": conversion.paths if written else [],
        "texts": sum(check.texts for check in conversion.checks),
        "agreed": sum(check.agreed for check in conversion.checks),
        "checks": [asdict(check) for check in conversion.checks],
        "difference": conversion.difference and asdict(conversion.difference),
        "reasons": conversion.reasons,
        "notes": conversion.notes,
    }


def report(conversion: Conversion, written: bool, screen: Screen) -> Iterator[Text]:
    yield from heading(f"{visible(conversion.source.name)} → {TITLES[conversion.target]}", screen)
    rows: list[list[Cell]] = [
        [
            Text("✓", "good") if check.agreed == check.texts else Text("✗", "bad"),
            check.name,
            f"{check.texts:,}",
            f"{check.agreed:,}",
        ]
        for check in conversion.checks
    ]
    yield from table(rows, "<<>>", screen, ("", "", "texts", "agree"))
    if difference := conversion.difference:
        yield from heading("A text that differs", screen)
        yield from _difference(difference, screen)
    yield Text()
    if written:
        for reason in conversion.reasons:
            yield from remark(visible(reason), screen, "warning")
        verdict = ("Exact.", "good") if conversion.exact else ("Not exact.", "warning")
        wrote = f" Wrote {visible(' and '.join(conversion.paths))}"
        yield from remark(Text.assemble(verdict, wrote), screen)


def _difference(difference: Difference, screen: Screen) -> Iterator[Text]:
    text = difference.text
    codes = "" if text.isascii() or len(text) > 8 else " ".join(f"U+{ord(c):04X}" for c in text)
    rows: list[list[Cell]] = [[Text("Text", "accent"), shown(text), Text(codes, "muted")]]
    for label, cut in (("Source", difference.source), ("Converted", difference.converted)):
        alike = difference.source.ids == difference.converted.ids
        tokens = f"decodes as {shown(cut.decoded)}" if alike else cut_line(cut, screen)
        rows.append([Text(label, "accent"), tokens, Text(" ".join(map(str, cut.ids)), "muted")])
    yield from table(rows, "<<<", screen)


def cut_line(cut: Cut, screen: Screen) -> Text:
    line = side_by_side(map(chip, cut.pieces, range(len(cut.ids)), cut.kinds), screen.color)
    return line or Text("no token", "muted")
