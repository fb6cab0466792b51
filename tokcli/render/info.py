"""The report of `tokcli info`, and its listings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import starmap

from rich.text import Text

from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.weights.size import MatrixSize
from tokcli.render.common.escapes import visible
from tokcli.render.common.layout import (
    GAP,
    Cell,
    Screen,
    bar,
    embeddings,
    fact,
    heading,
    more,
    pad,
    remark,
    table,
    title,
)
from tokcli.render.common.numbers import percent
from tokcli.render.common.theme import THEME
from tokcli.render.common.token_text import flow
from tokcli.render.common.tokens import cells, chip, clip, shown
from tokcli.tools.info.description import Description
from tokcli.tools.info.listings import Entry, Merge, Name

_SHOWN_SPECIALS = 8
_SHOWN_SCRIPTS = 6
_EXAMPLE_LINES = 2
_SHOWN_EXAMPLES = 24
_BAR = 40
_MAX_COLUMN_WIDTH = 32


def report(
    tokenizer: Tokenizer, about: Description, matrix: MatrixSize | None, screen: Screen
) -> Iterator[Text]:
    yield from title(tokenizer, screen)
    yield from _identity(about, screen)
    yield from embeddings(matrix, screen) if matrix else ()
    yield from heading("Stages", screen)
    yield from _stages(about, screen)
    if about.special_tokens:
        yield from heading("Special tokens", screen)
        yield from _specials(about, screen)
    if about.scripts:
        yield from heading("Scripts", screen, "by each token's first letter")
        yield from _scripts(about.scripts, screen)
    yield from heading("Faults", screen)
    yield from _faults(about, screen)


def _identity(about: Description, screen: Screen) -> Iterator[Text]:
    parts = f" = {about.base_size:,} base + {about.added_size:,} added"
    size = Text.assemble((f"{about.vocab_size:,} tokens", "title"), (parts, "muted"))
    unused = about.max_id + 1 - about.vocab_size
    yield from fact("Format", about.format, screen)
    yield from fact("Model", visible(about.description), screen)
    yield from fact("Vocabulary", size, screen)
    yield from fact("IDs", f"up to {about.max_id}" + f", {unused:,} unused" * (unused > 0), screen)
    yield from fact("Fingerprint", [Text(about.fingerprint)], screen)


def _stages(about: Description, screen: Screen) -> Iterator[Text]:
    # Filled, since wrapping at words would swallow the spaces of a pattern.
    beside = replace(screen.indented(), color=True)

    def stage(key: str) -> Iterator[Text]:
        steps = [Text(visible(step)) for step in about.pipeline[key]] or [Text("none", "muted")]
        steps[1:] = (Text.assemble(("→ ", "muted"), step) for step in steps[1:])
        parts = (part for step in steps for part in ([step] if "/" in step else step.split(" ")))
        return fact(key.replace("_", " ").capitalize(), flow(parts, beside, " "), screen)

    yield from stage("normalize")
    yield from stage("split")
    for pattern in about.patterns:
        if f"/{pattern}/" not in "".join(about.pipeline["split"]):  # one without a name is there
            yield from fact("", flow([Text(visible(pattern), "muted")], beside), screen)
    yield from stage("add_special")
    yield from stage("decode")
    yield from fact("Chat template", visible(", ".join(about.chat_templates)), screen)


def _specials(about: Description, screen: Screen) -> Iterator[Text]:
    def roles(id: int) -> str:
        return ", ".join(role for role, holder in about.roles.items() if holder == id)

    tokens = sorted(about.special_tokens.items(), key=lambda token: (not roles(token[1]), token[1]))
    rows: list[list[Cell]] = [
        [chip(text, kind="special"), Text(str(id), "accent"), roles(id)]
        for text, id in sorted(tokens[:_SHOWN_SPECIALS], key=lambda token: token[1])
    ]
    yield from table(rows, "<><", screen, ("Token", "ID", "Role"))
    if len(tokens) > _SHOWN_SPECIALS:
        yield from remark(more(len(tokens) - _SHOWN_SPECIALS, "--list special"), screen)


def _scripts(counts: dict[str, int], screen: Screen) -> Iterator[Text]:
    listed = list(counts.items())[:_SHOWN_SCRIPTS]
    if rest := list(counts.values())[_SHOWN_SCRIPTS:]:
        listed.append((f"{len(rest)} more", sum(rest)))
    total, room = sum(counts.values()), min(_BAR, screen.width // 2)
    rows: list[list[Cell]] = [
        [script, f"{count:,}", percent(count / total), bar(count / total, room)]
        for script, count in listed
    ]
    return table(rows, "<>><", screen, ("Script", "Tokens", "Share", ""))


def _faults(about: Description, screen: Screen) -> Iterator[Text]:
    if not about.faults:
        yield Text("None found.", "good")
    inner = replace(screen.indented(GAP), color=True)
    for fault in about.faults:
        yield from remark(visible(fault.message), screen, "warning")
        examples = [
            clip(Text(visible(example), "muted"), inner.width - 3)
            for example in fault.examples[:_SHOWN_EXAMPLES]
        ]
        while len(lines := list(flow(examples, inner, "   "))) > _EXAMPLE_LINES:
            examples.pop()
        if rest := len(fault.examples) - len(examples):
            lines += remark(more(rest, "--json"), inner)
        yield from (Text.assemble(" " * GAP, line) for line in lines)


def entry_lines(entries: Iterable[Entry], colored: bool) -> str:
    rows = [(str(e.id), shown(e.text), shown(e.piece), e.kind) for e in entries]
    styles = {"ID": "accent", "Token": "none", "Piece": "muted", "Kind": "muted"}
    return _listing(styles, rows, colored)


def merge_lines(merges: Iterable[Merge], colored: bool) -> str:
    rows = [(str(m.rank), shown(m.left), shown(m.right), shown(m.text), str(m.id)) for m in merges]
    styles = {"Rank": "muted", "Left": "none", "Right": "none", "Token": "none", "ID": "accent"}
    return _listing(styles, rows, colored)


def _listing(styles: dict[str, str], rows: Sequence[tuple[str, ...]], colored: bool) -> str:
    """A line for each row, for `grep` and `head`. `table` is too slow for 200,000, and cuts them.

    The first column is a number. A rare long cell pushes its row out, not the whole column.
    """
    columns: list[list[str]] = []
    for column in zip(styles, *rows, strict=True):
        lengths = list(map(cells, column))
        if not columns:
            width = max(lengths)
            columns.append([cell.rjust(width) for cell in column])
        elif len(columns) < len(styles) - 1:
            typical = sorted(lengths)[len(lengths) * 99 // 100]
            width = max(lengths[0], min(typical, _MAX_COLUMN_WIDTH))
            columns.append([c + " " * (width - n) for c, n in zip(column, lengths, strict=True)])
        else:
            columns.append(list(column))

    def template(looks: Iterable[str]) -> str:
        places = (THEME.styles[look].render("{}") if colored else "{}" for look in looks)
        return " " + (" " * GAP).join(places)

    heads, *body = zip(*columns, strict=True)
    lines = starmap(template(styles.values()).format, body)
    return "\n".join([template(["muted"] * len(heads)).format(*heads), *lines, ""])


def known_names(names: Iterable[Name], screen: Screen) -> Iterator[Text]:
    same: dict[str, list[Name]] = {}
    for name in names:
        same.setdefault(name.source, []).append(name)
    width = max(len(first.name) for first, *_ in same.values()) + GAP
    beside = screen.indented(width + GAP)
    yield from heading("Names", screen, "that -t knows; ✓ needs no network")
    for source, (first, *others) in same.items():
        origin = "OpenAI" if source == first.name else source.removeprefix("hf:")
        aliases = f" (also {', '.join(name.name for name in others)})" * bool(others)
        label = Text.assemble(("✓ " if first.cached else "  ", "good"), (first.name, "accent"))
        for line in remark(Text.assemble(origin, (aliases, "muted")), beside):
            yield Text.assemble(pad(label, width + GAP), line)
            label = Text()
