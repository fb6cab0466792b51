"""Counts that are saved in a file, for later ones to be held against."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from tokcli.engine.errors import TokcliError
from tokcli.engine.files import write_whole
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.tools.count import Row

FORMAT = "tokcli-baseline"
VERSION = 1
_AGAIN = "Save it again with --save-baseline."


@dataclass(frozen=True)
class Baseline:
    fingerprint: str
    tokenizer: str
    flags: list[str]  # those that change what a count means
    files: Mapping[str, int]

    @classmethod
    def of(cls, files: Iterable[Row], tokenizer: Tokenizer, flags: list[str]) -> Baseline:
        counts = {file_key(row.name): row.tokens for row in files}
        return cls(tokenizer.fingerprint, tokenizer.name, flags, dict(sorted(counts.items())))

    def save(self, path: str) -> None:
        document = {"format": FORMAT, "version": VERSION, **vars(self)}
        write_whole(path, json.dumps(document, indent=2).encode() + b"\n")


def file_key(name: str) -> str:
    """The same for every spelling of a path, and on every system."""
    return (os.path.relpath(name) if name else name).replace(os.sep, "/")


def read_baseline(path: str, tokenizer: Tokenizer, flags: list[str]) -> Baseline:
    """The baseline in `path`, if it was counted as this run counts."""
    try:
        with open(path, "rb") as file:
            document = json.load(file)
    except FileNotFoundError:
        raise TokcliError(f"There is no baseline {path}. Make it with --save-baseline.") from None
    except (ValueError, RecursionError) as error:
        raise TokcliError(f"{path} is not JSON ({error}). {_AGAIN}") from None
    match document:
        case {"format": "tokcli-baseline", "version": int(version)} if version > VERSION:
            raise TokcliError(
                f"{path} is a baseline of version {version}, and this tokcli reads version "
                f"{VERSION}. Upgrade tokcli, or save it again with --save-baseline."
            )
        case {
            "format": "tokcli-baseline",
            "version": 1,
            "fingerprint": str(fingerprint),
            "tokenizer": str(name),
            "flags": list(saved_flags),
            "files": dict(files),
        } if all(type(count) is int and count >= 0 for count in files.values()):
            baseline = Baseline(fingerprint, name, [str(flag) for flag in saved_flags], files)
        case _:
            raise TokcliError(f"{path} is not a baseline of tokcli count. {_AGAIN}")
    if baseline.fingerprint != tokenizer.fingerprint:
        raise TokcliError(
            f"{path} was made with another tokenizer: {name} ({fingerprint}), not "
            f"{tokenizer.name} ({tokenizer.fingerprint}).\nUse that one, or save a new baseline."
        )
    if baseline.flags != flags:
        then, now = (" ".join(given) or "no such flag" for given in (baseline.flags, flags))
        raise TokcliError(
            f"{path} was counted with {then}, and this run has {now}.\n"
            "Count in the same way, or save a new baseline."
        )
    return baseline
