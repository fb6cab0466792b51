"""The quick route: parses the busiest commands' flags without importing Typer.

Starting Typer takes several times as long as encoding a line. This parser knows every flag of these
commands, from the same declarations. It leaves whatever it is not sure of to Typer, along with
`--help`.
"""

from __future__ import annotations

import os

from tokcli.cli.commands import load_command
from tokcli.cli.flags import REQUIRED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from tokcli.cli.flags import Command, Given

COMMANDS = ("train", "encode", "decode", "count", "pack")


class _Unsure(Exception):
    """These arguments are for Typer."""


def run(arguments: list[str]) -> bool:
    """Runs the command, if the arguments can be parsed here. It says whether they could."""
    # On Windows it is Typer that expands wildcards.
    if not arguments or arguments[0] not in COMMANDS or os.name == "nt":
        return False
    command = load_command(arguments[0])
    try:
        given = _parse(command, iter(arguments[1:]))
    except _Unsure:
        return False
    command.run(given)
    return True


def positional(command: Command, arguments: Sequence[str]) -> list[str]:
    """The `arguments` that are neither flags nor their values, or none if that is unsure."""
    try:
        paths = _parse(command, iter(arguments)).get("paths")
    except _Unsure:
        return []
    return paths if isinstance(paths, list) else []


def _parse(command: Command, arguments: Iterator[str]) -> Given:
    spellings: dict[str, tuple[str, bool]] = {}  # a parameter's name, and a switch's value
    for name, parameter in command.parameters.items():
        for spelling in parameter.flag.names or [""]:  # the arguments have no name
            on, slash, off = spelling.partition("/")
            spellings[on] = name, True
            if slash:
                spellings[off] = name, False

    switches: dict[str, bool] = {}
    texts: dict[str, list[str]] = {}
    for spelling, attached in _split(arguments):
        if spelling not in spellings:
            raise _Unsure
        name, state = spellings[spelling]
        parameter = command.parameters[name]
        if parameter.type is bool:
            if attached is not None:
                raise _Unsure
            switches[name] = state
            continue
        text = next(arguments, None) if attached is None else attached
        is_extra_argument = not spelling and name in texts and not parameter.repeats
        if text is None or is_extra_argument:
            raise _Unsure
        texts.setdefault(name, []).append(text)
    if any(
        one.default is REQUIRED and name not in texts for name, one in command.parameters.items()
    ):
        raise _Unsure
    return {**switches, **texts}


def _split(arguments: Iterator[str]) -> Iterator[tuple[str, str | None]]:
    """Each flag, with the value in `--flag=value` or `-fvalue`. An argument has the flag ""."""
    for argument in arguments:
        if argument == "--":
            yield from (("", rest) for rest in arguments)
        elif argument == "-" or not argument.startswith("-"):
            yield "", argument
        elif argument.startswith("--"):
            flag, equals, value = argument.partition("=")
            yield flag, value if equals else None
        else:
            yield argument[:2], argument[2:] or None
