"""A help page: what the command does, examples, then panels that share their columns."""

from collections.abc import Iterator, Mapping, Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

Row = tuple[str, str, str]  # a name, the value that it takes, and what it does

_MAX_WIDTH = 100
_MAX_NAMES_WIDTH = 28


def print_help(
    console: Console, usage: str, description: str, panels: Mapping[str, Sequence[Row]]
) -> None:
    """In `description`, a line that starts with `$ ` is an example, and `  # ` starts its note."""
    width = min(console.width, _MAX_WIDTH)
    names = [_name(row) for rows in panels.values() for row in rows]
    column = min(max(map(len, names)), _MAX_NAMES_WIDTH)
    console.print(Text.assemble((" Usage: ", "muted"), (usage, "title"), "\n"))
    for paragraph in _paragraphs(description):
        console.print(Padding(paragraph, (0, 1), expand=False), width=width)
        console.print()
    for title, rows in panels.items():
        table = Table.grid(padding=(0, 2))
        table.add_column(min_width=column, no_wrap=True)
        table.add_column(overflow="fold")
        for row in rows:
            table.add_row(_name(row), Text(row[2]))
        heading = Text(title, "not dim bold")
        console.print(
            Panel(table, title=heading, title_align="left", border_style="muted", width=width)
        )


def _name(row: Row) -> Text:
    return Text.assemble((row[0], "accent"), (f" {row[1]}".rstrip(), "muted"))


def _paragraphs(description: str) -> Iterator[RenderableType]:
    for paragraph in description.split("\n\n"):
        if "\n$ " in f"\n{paragraph}":
            yield Text("\n").join(map(_example, paragraph.splitlines()))
        else:
            yield Text(paragraph.replace("\n", " "))


def _example(line: str) -> Text:
    if not line.startswith("$ "):
        return Text(line)
    example, sign, note = line[2:].partition("  # ")
    return Text.assemble(("$ ", "muted"), (example, "accent"), (sign + note, "muted"))
