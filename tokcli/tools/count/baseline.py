"""Counts that are saved in a file, for later ones to be held against."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from typing import Any, Final, Literal

from tokcli.engine.errors import TokcliError
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.util.files import write_atomic
from tokcli.engine.util.versioned_json import read_versioned
from tokcli.tools.count.counter import CountResult

FORMAT = "tokcli-baseline"
VERSION: Final = 1
MAX_FILE_BYTES = 64 << 20

Flags = dict[str, Any]  # those that change what a count means, such as {"--field": "text"}


@dataclass(frozen=True)
class Baseline:
    version: Literal[1]
    tokenizer: str
    fingerprint: str
    flags: Flags
    files: dict[str, int]

    def __post_init__(self) -> None:
        if not all(0 <= tokens < 1 << 63 for tokens in self.files.values()):
            raise ValueError("a count of tokens is out of range")


def file_key(name: str) -> str:
    """The same for every spelling of a path, and on every system."""
    try:
        name = os.path.relpath(name)
    except ValueError:  # on another of Windows' drives
        name = os.path.abspath(name)
    return name.replace(os.sep, "/")


def save_baseline(path: str, report: CountResult, flags: Flags) -> None:
    counts = dict(sorted((file_key(row.name), row.tokens) for row in report.files))
    baseline = Baseline(VERSION, report.tokenizer.name, report.tokenizer.fingerprint, flags, counts)
    data = json.dumps({"format": FORMAT, **vars(baseline)}, indent=2).encode() + b"\n"
    if len(data) > MAX_FILE_BYTES:
        raise TokcliError(
            f"{path} would be over {MAX_FILE_BYTES >> 20} MiB. Save one for each folder."
        )
    write_atomic(path, data)


def check_replaceable(path: str) -> None:
    """`--save-baseline prompts/*` must not write over the first prompt."""
    if os.path.isfile(path) and (data := _content(path)).strip() and FORMAT.encode() not in data:
        raise TokcliError(f"{path} is not a baseline, and is kept. Save the counts in a new file.")


def read_baseline(path: str, tokenizer: Tokenizer, flags: Flags) -> Baseline:
    """The baseline in `path`, if it was counted as this run counts."""
    if not os.path.exists(path):
        raise TokcliError(f"There is no baseline {path}. Make it with --save-baseline.")
    baseline = read_versioned(
        _content(path), Baseline, path=path, format=FORMAT, version=VERSION, what="a baseline"
    )
    if baseline.fingerprint != tokenizer.fingerprint:
        then = f"{baseline.tokenizer} ({baseline.fingerprint})".replace("\n", " ")
        raise TokcliError(
            f"{path} was made with another tokenizer: {then}, not {tokenizer.name} "
            f"({tokenizer.fingerprint}).\nUse that one, or save a new baseline."
        )
    if baseline.flags != flags:
        raise TokcliError(
            f"{path} was counted with {_as_typed(baseline.flags)}, and this run has "
            f"{_as_typed(flags)}.\nCount in the same way, or save a new baseline."
        )
    return baseline


def compare(report: CountResult, baseline: Baseline) -> bool:
    """Gives the rows their earlier counts, and says whether any file had one."""
    uncounted = dict(baseline.files)
    for row in report.files:
        row.before = baseline.files.get(key := file_key(row.name))
        uncounted.pop(key, None)
    # Files that are gone still weigh in the earlier total, so that renaming one is no growth.
    gone = sum(tokens for name, tokens in uncounted.items() if not os.path.exists(name))
    report.total.before = gone + sum(row.before or 0 for row in report.files)
    return len(uncounted) < len(baseline.files)


def _content(path: str) -> bytes:
    with open(path, "rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise TokcliError(f"{path} is over {MAX_FILE_BYTES >> 20} MiB, the limit for a baseline.")
    return data


def _as_typed(flags: Flags) -> str:
    typed = (flag if value is True else f"{flag} {value!r}" for flag, value in flags.items())
    return " ".join(typed).replace("\n", " ") or "no such flag"
