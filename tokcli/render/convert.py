"""The report of `tokcli convert`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rich.text import Text

from tokcli.engine.conversion.targets import TITLES
from tokcli.engine.conversion.verify import Mismatch, Tokenization
from tokcli.engine.tokenizer import Tokenizer
from tokcli.render.common.escapes import visible
from tokcli.render.common.flags import with_flags
from tokcli.render.common.layout import Cell, Screen, fact, heading, remark, saved_to, table, title
from tokcli.render.common.tokens import chip, shown, side_by_side
from tokcli.tools.convert.result import ConvertResult

_MAX_CODE_POINTS = 8  # a longer text is shown without them


def report(result: ConvertResult, screen: Screen) -> Iterator[Text]:
    yield from title(result.source, screen)
    yield from fact("From", result.source.spec.format, screen)
    yield from fact("To", TITLES[result.to].removeprefix("a "), screen)
    yield from heading("Verification", screen, "that the IDs stay the same")
    rows: list[list[Cell]] = [
        [
            check.name.capitalize(),
            f"{check.texts:,}",
            f"{check.agreed:,}",
            Text("✓", "good") if check.agreed == check.texts else Text("✗", "bad"),
        ]
        for check in result.checks
    ]
    yield from table(rows, "<>><", screen, ("Check", "Texts", "Agree", ""))
    if difference := result.first_difference:
        yield from heading("First difference", screen)
        yield from _difference(difference, screen)
    if result.paths:
        yield Text()
        exact = Text("yes", "good") if result.exact else Text("no", "warning")
        if result.exact and result.exceptions:
            exact = Text("but for rare texts", "warning")
        yield from fact("Exact", exact, screen)
        for reason in (*result.reasons, *result.exceptions):
            sentence = visible(with_flags(reason))
            yield from fact("", remark(sentence, screen.indented(), "warning"), screen)
        yield from saved(result.tokenizer, result.paths, screen)


def saved(tokenizer: Tokenizer, paths: Sequence[str], screen: Screen) -> Iterator[Text]:
    yield from fact("Fingerprint", [Text(tokenizer.fingerprint)], screen)
    yield from saved_to(paths, screen)


def _difference(difference: Mismatch, screen: Screen) -> Iterator[Text]:
    text, before, after = difference.text, difference.before, difference.after
    characters = "" if text.isascii() or len(text) > _MAX_CODE_POINTS else text
    codes = " ".join(f"U+{ord(character):04X}" for character in characters)
    rows: list[list[Cell]] = [[Text("Text", "muted"), shown(text), Text(codes, "muted")]]
    for label, tokenization in (("Before", before), ("After", after)):
        alike = before.ids == after.ids
        tokens = (
            f"decodes as {shown(tokenization.decoded)}"
            if alike
            else token_line(tokenization, screen)
        )
        rows.append(
            [Text(label, "muted"), tokens, Text(" ".join(map(str, tokenization.ids)), "accent")]
        )
    return table(rows, "<<<", screen)


def token_line(tokenization: Tokenization, screen: Screen) -> Text:
    line = side_by_side(
        map(chip, tokenization.tokens, range(len(tokenization.ids)), tokenization.kinds),
        screen.color,
    )
    return line or Text("no token", "muted")
