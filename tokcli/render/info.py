"""The views of `tokcli info`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap

from rich.cells import cell_len, chop_cells
from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.table import Table
from rich.text import Text

from tokcli.engine.tools.info import Description, EmbeddingTable, Entry, Merge, Name
from tokcli.render.escapes import visible
from tokcli.render.theme import THEME

_SHOWN_SPECIALS = 8
_SHOWN_SCRIPTS = 6
_EXAMPLES_WIDTH = 130
_BAR = 24
_WIDEST_COLUMN = 32

Rows = list[tuple[str, RenderableType]]


class _Verbatim:
    """Fills each line. Wrapping at words would swallow the spaces of a pattern."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        for line in chop_cells(self._text, options.max_width):
            yield Text(line, "muted")


def card(about: Description) -> Iterator[RenderableType]:
    yield Text(visible(about.name), "title")
    facts = Table.grid(padding=(0, 2))
    facts.add_column(style="accent", no_wrap=True)
    facts.add_column(overflow="fold")
    for section in (_identity(about), _pipeline(about), *_contents(about)):
        if section:
            facts.add_row()
        for label, value in section:
            facts.add_row(label, value)
    yield facts


def _identity(about: Description) -> Rows:
    sizes = f"  {about.base_size:,} base + {about.added_size:,} added, highest ID {about.max_id:,}"
    if unused := about.max_id + 1 - about.vocab_size:
        sizes += f", {unused:,} unused"
    rows: Rows = [
        ("Format", about.format),
        ("Algorithm", Text(visible(about.algorithm))),
        ("Tokens", Text.assemble((f"{about.vocab_size:,}", "title"), (sizes, "muted"))),
        ("Fingerprint", about.fingerprint),
    ]
    if about.embedding:
        rows.append(("Embeddings", _embedding(about.embedding)))
    return rows


def _embedding(table: EmbeddingTable) -> Text:
    size, unit = float(table.bytes), "bytes"
    for larger in ("KiB", "MiB", "GiB"):
        if size >= 1024:
            size, unit = size / 1024, larger
    shape = f"{table.rows:,} × {table.dim:,} in {table.dtype}, {table.parameters:,} parameters"
    return Text.assemble(
        (f"{size:,.1f}".removesuffix(".0") + f" {unit}", "title"), (f"  {shape}", "muted")
    )


def _pipeline(about: Description) -> Rows:
    def chain(stage: str) -> Text:
        steps = [Text(visible(step)) for step in about.pipeline[stage]]
        return Text(" → ").join(steps) if steps else Text("none", "muted")

    # A pattern without a name already stands in the chain.
    named = [p for p in about.patterns if f"/{p}/" not in "".join(about.pipeline["split"])]
    rows: Rows = [("Normalize", chain("normalize")), ("Split", chain("split"))]
    rows += [("", _Verbatim(visible(pattern))) for pattern in named]
    rows += [("Add special", chain("add_special")), ("Decode", chain("decode"))]
    if about.chat_templates:
        rows.append(("Chat template", Text(visible(", ".join(about.chat_templates)))))
    return rows


def _contents(about: Description) -> list[Rows]:
    return [
        [("Special", Group(*_specials(about)))],
        [("Scripts", _scripts(about.scripts))] if about.scripts else [],
        [("Faults", _faults(about))],
    ]


def _specials(about: Description) -> list[RenderableType]:
    def roles(id: int) -> str:
        return ", ".join(role for role, holder in about.roles.items() if holder == id)

    tokens = sorted(about.special_tokens.items(), key=lambda token: (not roles(token[1]), token[1]))
    table = Table.grid(padding=(0, 2))
    table.add_column(justify="right", style="muted")
    table.add_column(overflow="fold")
    table.add_column(style="good")
    for text, id in sorted(tokens[:_SHOWN_SPECIALS], key=lambda token: token[1]):
        table.add_row(str(id), Text(visible(text)), roles(id))
    if len(tokens) > _SHOWN_SPECIALS:
        return [table, Text(f"and {len(tokens) - _SHOWN_SPECIALS:,} more: --list special", "muted")]
    return [table if tokens else Text("none", "muted")]


def _scripts(counts: dict[str, int]) -> RenderableType:
    shown = list(counts.items())[:_SHOWN_SCRIPTS]
    if rest := list(counts.values())[_SHOWN_SCRIPTS:]:
        shown.append((f"{len(rest)} more", sum(rest)))
    table = Table.grid(padding=(0, 2))
    table.add_column()
    table.add_column(justify="right")
    table.add_column(style="accent", no_wrap=True)
    for script, count in shown:
        eighths = max(1, round(8 * _BAR * count / sum(counts.values())))
        table.add_row(script, f"{count:,}", "█" * (eighths // 8) + " ▏▎▍▌▋▊▉"[eighths % 8].strip())
    return table


def _faults(about: Description) -> Text:
    lines = []
    for fault in about.faults:
        lines.append(Text(visible(fault.message), "warning"))
        shown: list[str] = []
        for example in fault.examples:
            if shown and len("   ".join([*shown, example])) > _EXAMPLES_WIDTH:
                shown.append("…")
                break
            shown.append(visible(example).replace(" ", "\xa0"))  # wraps between examples only
        if shown:
            lines.append(Text("   ".join(shown), "muted"))
    return Text("\n").join(lines) if lines else Text("none found", "good")


def _quoted(text: str) -> str:
    return f'"{visible(text)}"'


def entry_lines(entries: Iterable[Entry], colored: bool) -> str:
    rows = [(str(e.id), _quoted(e.text), visible(e.piece), e.kind) for e in entries]
    styles = {"ID": "accent", "Text": "none", "Piece": "muted", "Kind": "muted"}
    return _listing(styles, rows, colored)


def merge_lines(merges: Iterable[Merge], colored: bool) -> str:
    rows = [
        (str(m.rank), _quoted(m.left), _quoted(m.right), _quoted(m.text), str(m.id)) for m in merges
    ]
    styles = {"Rank": "muted", "Left": "none", "Right": "none", "Token": "none", "ID": "accent"}
    return _listing(styles, rows, colored)


def _listing(styles: dict[str, str], rows: Sequence[tuple[str, ...]], colored: bool) -> str:
    """A table laid out by hand, since rich's is too slow for 200,000 rows.

    The first column is a number. A rare long cell pushes its row out, not the whole column.
    """
    columns: list[list[str]] = []
    for head, *cells in zip(styles, *rows, strict=True):
        lengths = [len(cell) if cell.isascii() else cell_len(cell) for cell in cells]
        typical = sorted(lengths)[len(cells) * 99 // 100] if cells else 0
        width = max(len(head), min(typical, _WIDEST_COLUMN))
        if not columns:
            width = max([width, *lengths])
            head, cells = head.rjust(width), [cell.rjust(width) for cell in cells]
        elif len(columns) < len(styles) - 1:
            head = head.ljust(width)
            cells = [cell + " " * (width - n) for cell, n in zip(cells, lengths, strict=True)]
        columns.append([head, *cells])

    def template(looks: Iterable[str]) -> str:
        return "  ".join(THEME.styles[look].render("{}") if colored else "{}" for look in looks)

    heads, *body = zip(*columns, strict=True)
    lines = starmap(template(styles.values()).format, body)
    return "\n".join([template(["title"] * len(heads)).format(*heads), *lines, ""])


def name_table(names: Iterable[Name]) -> RenderableType:
    same: dict[str, list[Name]] = {}
    for name in names:
        same.setdefault(name.source, []).append(name)
    table = Table(box=None, pad_edge=False, header_style="title")
    table.add_column("Name", style="accent", no_wrap=True)
    table.add_column("Cached", style="good", no_wrap=True)
    table.add_column("Source and other names", overflow="fold")
    for source, (first, *others) in same.items():
        origin = "OpenAI" if source == first.name else source.removeprefix("hf:")
        aliases = "".join(f", {name.name}" for name in others).replace(",", " ", 1)
        table.add_row(
            first.name, "yes" if first.cached else "", Text.assemble(origin, (aliases, "muted"))
        )
    return table
