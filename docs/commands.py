"""Writes commands.md, the command reference, from the app itself: `python docs/commands.py`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tokcli.cli.app import COMMANDS, typer_command

PAGE = Path(__file__).with_suffix(".md")
SHARED_BY = 7  # a flag that so many commands have, with one help text, is listed once

_OPENING = """# Commands

This page is generated from the app, and holds what `tokcli COMMAND --help` shows.
`tokcli --version` shows the version. The [guide](guide.md) puts the commands to work."""


class Flag(NamedTuple):
    names: str
    value: str
    help: str
    panel: str

    @classmethod
    def of(cls, parameter: Any) -> "Flag":
        if parameter.param_type_name == "argument":
            return cls(parameter.metavar, "", parameter.help, "Arguments")
        names = ", ".join(sorted(parameter.opts, key=len) + parameter.secondary_opts)
        value = "" if parameter.is_flag else parameter.metavar
        return cls(names, value, parameter.help, parameter.rich_help_panel or "Options")


def page() -> str:
    commands = {name: typer_command(name) for name in COMMANDS}
    flags = {
        name: [Flag.of(parameter) for parameter in command.params if not parameter.hidden]
        for name, command in commands.items()
    }
    uses = Counter(flag for listed in flags.values() for flag in listed)
    shared = [flag for flag, n in uses.items() if n >= SHARED_BY and flag.panel != "Arguments"]
    index = [f"| [`{name}`](#{name}) | {summary} |" for name, (_, summary) in COMMANDS.items()]
    parts = [_OPENING, "\n".join(["| Command | Job |", "|---|---|", *index])]
    parts += ["## Shared flags", _table(shared)]
    for name, command in commands.items():
        own = [flag for flag in flags[name] if flag not in shared]
        others = [f"`{flag.names.split(', ')[-1]}`" for flag in shared if flag in flags[name]]
        parts += [f"## {name}", *_description(command.help), _table(own)]
        parts.append(f"[Shared](#shared-flags): {' '.join(others)}")
    return "\n\n".join(parts) + "\n"


def _description(help: str) -> Iterator[str]:
    for paragraph in help.strip().split("\n\n"):
        if paragraph.startswith("$ "):
            yield "```sh\n" + re.sub(r"(?m)^\$ ", "", paragraph) + "\n```"
        else:
            yield _prose(paragraph)


def _table(flags: Iterable[Flag]) -> str:
    panels: dict[str, list[Flag]] = {"Arguments": []}
    for flag in flags:
        panels.setdefault(flag.panel, []).append(flag)
    rows = ["| Group | Flag | Meaning |", "|---|---|---|"]
    for panel, listed in panels.items():
        for flag in listed:
            usage = f"{flag.names} {flag.value}".strip()
            cells = [panel if flag is listed[0] else "", f"`{usage}`", _prose(flag.help)]
            rows.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(rows)


def _prose(text: str) -> str:
    """Flags become code, and so does what Markdown would take for a tag."""
    return re.sub(r"(?<![\w`-])(--format [a-z]+|--?[a-z][a-z-]*|<\S+>)", r"`\1`", text)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
