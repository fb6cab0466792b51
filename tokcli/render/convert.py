"""The report of `tokcli convert`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict

from rich.text import Text

from tokcli.engine.conversion.convert import TITLES, Conversion
from tokcli.engine.conversion.verify import Mismatch, Tokenization
from tokcli.render.common.escapes import visible
from tokcli.render.common.layout import Cell, Screen, fact, heading, remark, saved_to, table, title
from tokcli.render.common.tokens import chip, shown, side_by_side

_MAX_CODE_POINTS = 8  # characters, up to which a text's code points are given


def as_json(conversion: Conversion, written: bool) -> dict[str, object]:
    return {
        "from": conversion.source.name,
        "to": conversion.target,
        "path": conversion.paths[0] if written else None,
        "fingerprint": conversion.converted.fingerprint,
        "exact": conversion.exact,
        "texts": sum(check.texts for check in conversion.checks),
        "agreed": sum(check.agreed for check in conversion.checks),
        "checks": [asdict(check) for check in conversion.checks],
        "first_difference": conversion.mismatch and asdict(conversion.mismatch),
        "reasons": conversion.reasons,
        "notes": conversion.notes,
    }


def report(conversion: Conversion, written: bool, screen: Screen) -> Iterator[Text]:
    yield from title(conversion.source, screen)
    yield from fact("From", conversion.source.spec.format, screen)
    yield from fact("To", TITLES[conversion.target].removeprefix("a "), screen)
    yield from heading("Proof", screen, "that the IDs stay the same")
    rows: list[list[Cell]] = [
        [
            check.name.capitalize(),
            f"{check.texts:,}",
            f"{check.agreed:,}",
            Text("✓", "good") if check.agreed == check.texts else Text("✗", "bad"),
        ]
        for check in conversion.checks
    ]
    yield from table(rows, "<>><", screen, ("Check", "Texts", "Agree", ""))
    if difference := conversion.mismatch:
        yield from heading("First difference", screen)
        yield from _difference(difference, screen)
    if written:
        yield Text()
        exact = Text("yes", "good") if conversion.exact else Text("no", "warning")
        yield from fact("Exact", exact, screen)
        for reason in conversion.reasons:
            yield from fact("", remark(visible(reason), screen.indented(), "warning"), screen)
        yield from saved(conversion, screen)


def saved(conversion: Conversion, screen: Screen) -> Iterator[Text]:
    yield from fact("Fingerprint", [Text(conversion.converted.fingerprint)], screen)
    yield from saved_to(conversion.paths, screen)


def _difference(difference: Mismatch, screen: Screen) -> Iterator[Text]:
    text, before, after = difference.text, difference.before, difference.after
    spelt = "" if text.isascii() or len(text) > _MAX_CODE_POINTS else text
    codes = " ".join(f"U+{ord(character):04X}" for character in spelt)
    rows: list[list[Cell]] = [[Text("Text", "muted"), shown(text), Text(codes, "muted")]]
    for label, cut in (("Before", before), ("After", after)):
        alike = before.ids == after.ids
        tokens = f"decodes as {shown(cut.decoded)}" if alike else token_line(cut, screen)
        rows.append([Text(label, "muted"), tokens, Text(" ".join(map(str, cut.ids)), "accent")])
    return table(rows, "<<<", screen)


def token_line(cut: Tokenization, screen: Screen) -> Text:
    line = side_by_side(map(chip, cut.tokens, range(len(cut.ids)), cut.kinds), screen.color)
    return line or Text("no token", "muted")
