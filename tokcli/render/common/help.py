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
    """In `description`, lines that start with `$ ` are examples, and `  # ` starts a note."""
    width = min(console.width, _MAX_WIDTH)
    column = max(
        len(line) for rows in panels.values() for row in rows for line in _name(row).split()
    )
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
    """A flag's spellings take a line each if together they would be too wide."""
    names = row[0].replace(", ", ",\n") if len(row[0]) > _MAX_NAMES_WIDTH else row[0]
    return Text.assemble((names, "accent"), (f" {row[1]}".rstrip(), "muted"))


def _paragraphs(description: str) -> Iterator[RenderableType]:
    for paragraph in description.split("\n\n"):
        if paragraph.startswith("$ "):
            yield _examples(paragraph.splitlines())
        else:
            yield Text(paragraph.replace("\n", " "))


def _examples(lines: Sequence[str]) -> Table:
    """The prompts have a column of their own, so that a wrapped example is indented."""
    table = Table.grid(padding=(0, 1))
    table.add_column(style="muted")
    table.add_column(overflow="fold")
    for line in lines:
        example, sign, note = line.removeprefix("$ ").partition("  # ")
        table.add_row("$", Text.assemble((example, "accent"), (sign + note, "muted")))
    return table
