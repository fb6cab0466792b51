"""The quick route: the plain forms of a few commands, run without Typer.

Starting Typer takes longer than most of these jobs do. Whatever is not recognised beyond doubt,
every mistake included, is left to Typer, which then calls the same job.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# Flag: (group, parameter, whether it takes a value).
_COMMON = {
    "-t": ("tokenizer", "ref", True),
    "--tokenizer": ("tokenizer", "ref", True),
    "--expect": ("tokenizer", "expect", True),
    "--offline": ("tokenizer", "offline", False),
    "-o": ("output", "path", True),
    "--output": ("output", "path", True),
    "-f": ("output", "format", True),
    "--format": ("output", "format", True),
    "-q": ("output", "quiet", False),
    "--quiet": ("output", "quiet", False),
}
_READING_TEXT = {
    **_COMMON,
    "--text": ("inputs", "text", True),
    "--lines": ("inputs", "lines", False),
    "--field": ("inputs", "field", True),
    "--raw": ("inputs", "raw", False),
    "--allow-special": ("specials", "allow_special", False),
    "--add-special": ("specials", "add_special", False),
    "--threads": ("output", "threads", True),
}
_PACKING = {
    **{flag: use for flag, use in _READING_TEXT.items() if use[0] != "specials"},
    "--shard-size": ("own", "shard_size", True),
    "--unit-size": ("own", "unit_size", True),
    "--part": ("own", "part", True),
    "--force": ("own", "force", False),
}
_READING_IDS = {
    **_COMMON,
    "--lines": ("own", "lines", False),
    "--skip-special": ("own", "skip_special", False),
}
_TRAINING = {
    **{flag: _READING_TEXT[flag] for flag in ("--lines", "--field", "--threads", "-q", "--quiet")},
    **dict.fromkeys(("-o", "--output"), ("own", "target", True)),
    **{f"--{name}": ("own", name, True) for name in ("vocab", "algo", "split", "alphabet")},
    "--format": ("output", "format", True),
    "--force": ("own", "force", False),
}

# Command: (flags, formats with the default first). The job NAME lives in jobs/NAME.py.
ROUTES = {
    "train": (_TRAINING, ("table", "json")),
    "encode": (_READING_TEXT, ("ids", "tokens", "pieces", "json", "u16", "u32", "npy")),
    "decode": (_READING_IDS, ("ids", "json", "u16", "u32", "npy")),
    "count": (_READING_TEXT, ("table", "json", "markdown", "github")),
    "pack": (_PACKING, ("bin", "npy", "llmc", "megatron", "json")),
}


def recognise(arguments: list[str]) -> Callable[[], None] | None:
    """The job that these arguments ask for, if they are a plain form. Nothing is read yet."""
    # On Windows it is Typer that expands wildcards.
    if not arguments or arguments[0] not in ROUTES or os.name == "nt":
        return None
    name = arguments[0]
    flags, formats = ROUTES[name]
    groups = _parse(arguments[1:], flags)
    if groups is None or groups["output"].setdefault("format", formats[0]) not in formats:
        return None
    for group, parameter in (("output", "threads"), ("own", "vocab")):
        if (number := groups[group].get(parameter)) is not None:
            if not (number.isascii() and number.isdigit() and len(number) < 9 and int(number)):
                return None
            groups[group][parameter] = int(number)

    def run() -> None:
        from tokcli.cli.settings import Output, Specials, TokenizerChoice
        from tokcli.engine.documents.options import InputOptions

        inputs = InputOptions(**groups["inputs"])
        settings: list[object] = [inputs]
        if "-t" in flags:
            settings.append(TokenizerChoice(**groups["tokenizer"]))
        if "--add-special" in flags:
            settings.append(Specials(**groups["specials"]))
        job = getattr(__import__(f"tokcli.cli.jobs.{name}", fromlist=[name]), name)
        output = Output(**groups["output"])
        output.spare([*inputs.arguments, groups["tokenizer"].get("ref")], inputs)
        job(*settings, output, **groups["own"])

    return run


def _parse(
    arguments: list[str], flags: dict[str, tuple[str, str, bool]]
) -> dict[str, dict[str, Any]] | None:
    groups: dict[str, dict[str, Any]] = {"tokenizer": {}, "specials": {}, "output": {}, "own": {}}
    groups["inputs"] = {"paths": []}
    remaining = iter(arguments)
    for argument in remaining:
        if argument == "-" or not argument.startswith("-"):
            groups["inputs"]["paths"].append(argument)
            continue
        value: str | bool | None
        if argument == "--json":
            group, parameter, value = "output", "format", "json"
        elif argument in flags:
            group, parameter, takes_value = flags[argument]
            value = next(remaining, None) if takes_value else True
        else:
            return None
        if value is None or parameter in groups[group]:
            return None
        groups[group][parameter] = value
    return groups
