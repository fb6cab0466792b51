"""Works out, from a command line that failed, the one that was probably meant."""

import os
import shlex
from collections.abc import Collection, Sequence
from contextlib import suppress
from difflib import get_close_matches

from tokcli.cli import quick
from tokcli.cli.commands import load_command
from tokcli.cli.misplaced import command_line
from tokcli.engine.loading import registry
from tokcli.engine.sizes import parse_size

_WITHOUT_TEXT = ("decode", "chat", "convert", "extend", "trim")
_TAKE_LISTS = ("--special", "--algo", "--eval", "--mix", "--counts", "--glob", "--view")


def for_missing_file(path: str, arguments: Sequence[str]) -> str | None:
    """Advice on the argument `path`, which names nothing. `arguments` start with the command."""
    if path not in arguments[1:] or arguments[0] == "--":
        return None
    start = stop = len(arguments) - 1 - arguments[::-1].index(path)
    while stop < len(arguments) and (stop == start or _is_word(arguments[stop])):
        stop += 1
    before, words, after = arguments[:start], arguments[start:stop], arguments[stop:]
    command = load_command(arguments[0])
    inputs = quick.positional(command, [*before[1:], *after])
    if similar := _similar_file(path, arguments):
        return f"Did you mean {similar}?"
    if not inputs and arguments[0] not in _WITHOUT_TEXT:
        return (
            f"If it is the text itself: {command_line(*before, '--text', ' '.join(words), *after)}"
        )
    if registry.is_known(path):
        return None  # `misplaced` has said where it goes
    if len(before) > 2 and (flag := before[-2]) in _TAKE_LISTS and not _has_ending(path):
        repeated = (part for word in words if not _has_ending(word) for part in (flag, word))
        return f"Each value needs its own {flag}: " + command_line(
            *before, *repeated, *filter(_has_ending, words), *after
        )
    if len(words) > 1:
        return None
    if arguments[0] == "train" and parse_size(path):
        return f"If it is the size: {command_line(*before, '--vocab', path, *after)}"
    is_last = inputs and quick.positional(command, arguments[1:])[-1:] == [path]
    has_output = any(word.startswith(("-o", "--output")) for word in arguments)
    if is_last and not has_output and arguments[0] in ("train", "encode", "decode"):
        return f"If it is the output: {command_line(*before, '-o', path, *after)}"
    return None


def for_usage_error(arguments: Sequence[str], commands: Collection[str], message: str) -> str:
    """Advice on `arguments` that the parser refused with `message`."""
    if arguments[0] not in commands:
        for index, word in enumerate(arguments):
            if word in commands:
                meant = command_line(word, *arguments[:index], *arguments[index + 1 :])
                return f"The command comes first: {meant}"
        return "See tokcli --help."
    if message.startswith("No such option") and "text" in load_command(arguments[0]).parameters:
        for word in arguments[1:]:
            is_text = not word.lstrip("-")[:1].isalpha() and word.strip("-")
            if word.startswith("-") and is_text:
                return f"A text that starts with a dash needs --text: --text {shlex.quote(word)}"
    return f"See tokcli {arguments[0]} --help."


def _similar_file(path: str, arguments: Sequence[str]) -> str | None:
    """A file beside `path` whose name differs by a slip or by its ending, and is not yet given."""
    folder, name = os.path.split(path)
    with suppress(OSError, ValueError):
        names = sorted(
            one for one in os.listdir(folder or ".") if os.path.join(folder, one) not in arguments
        )
        found = [one for one in names if os.path.splitext(one)[0] == name]
        if found := found or get_close_matches(name, names, 1, 0.88):
            return os.path.join(folder, found[0])
    return None


def _has_ending(word: str) -> bool:
    return os.path.splitext(word)[1][1:].isalpha()


def _is_word(argument: str) -> bool:
    return not argument.startswith("-") and not os.path.exists(argument)
