"""Counts that are saved in a file, for later counts to be compared with."""

from __future__ import annotations

import json
import os
import re

from tokcli.engine.documents.urls import check_not_url
from tokcli.engine.errors import CheckFailed, Message, Option, OptionError, TokcliError
from tokcli.engine.runtime.readings import correction
from tokcli.engine.sizes import parse_size
from tokcli.engine.util.files import write_atomic
from tokcli.engine.util.format_header import read_fields
from tokcli.tools.common.arguments import read_small_file
from tokcli.tools.common.settings import folders_above

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Mapping, Sequence
    from typing import Any

    from tokcli.engine.documents.options import InputOptions
    from tokcli.engine.tokenizer import Tokenizer
    from tokcli.tools.chat.templating import Templating
    from tokcli.tools.count.result import CountRow

FORMAT = "tokcli-baseline"
VERSION = 1
MAX_FILE_BYTES = 64 << 20

# In place of a tokenizer's name and fingerprint, where each request has its model's tokenizer.
OWN_MODELS = "each request's own"

_MAX_PROBED_FILES = 200
_FLAG_PREFIX = "--"  # a stored spelling
_FIELD_TYPES = {"tokenizer": str, "fingerprint": str, "flags": dict, "files": dict}
_TYPE_NAMES = {str: "string", dict: "dictionary", int: "integer"}


class Growth:
    """How far a count may rise above its baseline: a share such as "5%", or a number of tokens."""

    def __init__(self, given: str | int) -> None:
        tokens = parse_size(str(given))
        plain = str(given if tokens is None else tokens)
        match = re.fullmatch(r"([0-9]{1,15})(?:(?:\.([0-9]{1,9}))? ?(%))?", plain)
        if not match:
            raise OptionError(
                "{} is a share such as 5%, or a number of tokens, not {}.",
                Option("max_growth"),
                repr(given),
            )
        whole, decimals, percent = match.groups("")
        self.given = given
        # A share is kept as an exact fraction: 2.5% is 25 / 1000.
        self._amount = int(whole + decimals)
        self._denominator: int | None = 100 * 10 ** len(decimals) if percent else None

    def is_exceeded_by(self, row: CountRow) -> bool:
        if row.baseline is None:
            return False
        if self._denominator is None:
            return row.tokens - row.baseline > self._amount
        return (row.tokens - row.baseline) * self._denominator > row.baseline * self._amount


class Baseline:
    """The tokens of each file, by its path from the folder in which they were counted.

    `root` leads to that folder from the baseline's own. Release 0.1.0 did not store it.
    """

    def __init__(self, path: str, files: Mapping[str, int], root: str | None) -> None:
        self.path, self.files, self.root = path, files, root
        self.tokens = sum(files.values())

    def compare(self, files: Sequence[CountRow], here: str) -> tuple[list[CountRow], int]:
        """The rows with their `baseline`, and the tokens of the saved files that are gone.

        Those count, so that a renaming is no growth. The rows' names start at the folder `here`.
        """
        root = self._find_root(here)
        keys = [_key(row, here, root) for row in files]
        uncounted = self.files.keys() - set(keys)
        gone = [key for key in uncounted if not os.path.exists(os.path.join(root, key))]
        rows = [
            row.replace(baseline=self.files.get(key)) for row, key in zip(files, keys, strict=True)
        ]
        return rows, sum(self.files[key] for key in gone)

    def _find_root(self, here: str) -> str:
        """Without a stored root that still holds, the folder from which most paths lead to a file.

        The working folder wins a tie, as it was the only choice in release 0.1.0.
        """
        probed = list(self.files)[:: len(self.files) // _MAX_PROBED_FILES + 1]

        def found(root: str) -> int:
            return sum(os.path.exists(os.path.join(root, key)) for key in probed)

        folder, candidates = _folder_of(self.path), folders_above(here)
        if _is_in_checkout(folder, here):
            candidates += folders_above(folder)
            if self.root is not None:
                stored = os.path.normpath(os.path.join(folder, self.root))
                if found(stored):
                    return stored
                candidates.insert(0, stored)
        return max(dict.fromkeys(candidates), key=found)


def counting_flags(
    inputs: InputOptions,
    add_special: bool,
    allow_special: bool | Collection[str],
    templating: Templating | None,
) -> dict[str, Any]:
    """The options that change what a count means. A baseline stores them spelled as flags."""
    options = {
        "add_generation_prompt": templating and templating.generation_prompt,
        "add_special": bool(add_special),
        "allow_special": allow_special if isinstance(allow_special, bool) else list(allow_special),
        "chat": templating is not None,
        "field": inputs.field,
        "input_format": None if inputs.input_format == "auto" else inputs.input_format,
        "lines": bool(inputs.lines),
        "separator": inputs.separator,
        "set": (templating and dict(templating.variables)) or None,
        "template": templating and templating.template,
    }
    return {
        _FLAG_PREFIX + name.replace("_", "-"): value
        for name, value in options.items()
        if value not in (None, False)
    }


def write_baseline(
    path: str, files: Iterable[CountRow], tokenizer: Tokenizer | None, flags: Mapping[str, Any]
) -> None:
    """The paths start at the working folder, and `root` leads there from the baseline's own."""
    here, folder = os.getcwd(), _folder_of(path)
    fields = {
        "format": FORMAT,
        "version": VERSION,
        "tokenizer": tokenizer.name if tokenizer else OWN_MODELS,
        "fingerprint": tokenizer.fingerprint if tokenizer else OWN_MODELS,
        "flags": flags,
        **({"root": _relative(here, folder)} if _is_in_checkout(folder, here) else {}),
        "files": dict(sorted((_key(row, here, here), row.tokens) for row in files)),
    }
    data = json.dumps(fields, indent=2).encode() + b"\n"
    if len(data) > MAX_FILE_BYTES:
        raise TokcliError(
            f"{path} would be over {MAX_FILE_BYTES >> 20} MiB. Save one for each folder."
        )
    write_atomic(path, data)


def check_replaceable(path: str) -> None:
    """If the baseline's name is forgotten before `prompts/*`, the first prompt takes its place."""
    check_not_url("save_baseline", path)
    if os.path.isfile(path) and (data := _content(path)).strip() and FORMAT.encode() not in data:
        raise TokcliError(f"{path} is not a baseline, and is kept. Save the counts in a new file.")


def read_baseline(path: str, tokenizer: Tokenizer | None, flags: Mapping[str, Any]) -> Baseline:
    """The baseline at `path`, if it was counted as this run counts."""
    if not os.path.exists(path):
        raise OptionError(
            "There is no baseline {}. Make it with {}.", path, Option("save_baseline")
        )
    saved = read_fields(
        _content(path), path=path, format=FORMAT, version=VERSION, what="a baseline"
    )
    _validate(saved, path)
    if saved["fingerprint"] != (tokenizer.fingerprint if tokenizer else OWN_MODELS):
        if tokenizer and (corrected := correction(tokenizer, saved["fingerprint"])):
            advice = Message(
                "Its counts may differ, so make it again with {}.", Option("save_baseline")
            )
            raise CheckFailed(Message("{} was made with {}.\n{}", path, corrected, advice))
        then = f"{saved['tokenizer']} ({saved['fingerprint']})".replace("\n", " ")
        now = f"{tokenizer.name} ({tokenizer.fingerprint})" if tokenizer else OWN_MODELS
        raise TokcliError(
            f"{path} was made with another tokenizer: {then}, not {now}.\n"
            "Use that one, or save a new baseline."
        )
    if saved["flags"] != flags:
        raise OptionError(
            "{} was counted with {}, and this run has {}.\n"
            "Count in the same way, or save a new baseline.",
            path,
            _as_options(saved["flags"]),
            _as_options(flags),
        )
    return Baseline(path, saved["files"], saved.get("root"))


def _folder_of(path: str) -> str:
    return os.path.realpath(os.path.dirname(path))


def _is_in_checkout(folder: str, here: str) -> bool:
    """A baseline from outside this checkout says nothing of where its files are."""

    def checkout(start: str) -> str | None:
        above = folders_above(start)
        return next((one for one in above if os.path.exists(os.path.join(one, ".git"))), None)

    return checkout(here) in (None, checkout(folder))


def _key(row: CountRow, here: str, root: str) -> str:
    """The same for every spelling of a path, and on every system. Stdin and URLs have no folder."""
    has_folder = "://" not in row.name and (row.path or not row.name.startswith("<"))
    return _relative(os.path.join(here, row.name), root if has_folder else here)


def _relative(path: str, start: str) -> str:
    try:
        path = os.path.relpath(path, start)
    except ValueError:  # on another of Windows' drives
        path = os.path.abspath(path)
    return path.replace(os.sep, "/")


def _content(path: str) -> bytes:
    return read_small_file(path, MAX_FILE_BYTES, "a baseline")


def _validate(saved: dict[str, Any], path: str) -> None:
    """Words its errors as `read_versioned` does, whose pydantic takes several starts to import."""

    def check(value: object, kind: type, where: str) -> None:
        if type(value) is not kind:
            reason = f"Input should be a valid {_TYPE_NAMES[kind]}"
            raise TokcliError(f"{path} is damaged at {where}: {reason}.")

    for name, kind in _FIELD_TYPES.items():
        if name not in saved:
            raise TokcliError(f"{path} is damaged at {name}: Field required.")
        check(saved[name], kind, name)
    check(saved.get("root", ""), str, "root")
    for name, tokens in saved["files"].items():
        check(tokens, int, f"files.{name}")
        if not 0 <= tokens < 1 << 63:
            raise TokcliError(f"{path} is damaged: a count of tokens is out of range.")


def _as_options(flags: Mapping[str, Any]) -> str:
    options = []
    for flag, value in flags.items():
        name = flag.removeprefix(_FLAG_PREFIX).replace("-", "_").replace("\n", " ")
        options.append(Option(name, True) if value is True else Option(name, metavar=repr(value)))
    return Message.joined(" ", options) or "no such flag"
