"""The files that a listing leaves out: why, how many, and what is said of them."""

from __future__ import annotations

from tokcli.engine.errors import Message, Option
from tokcli.engine.util.frozen import Frozen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from tokcli.engine.documents.folders.entries import Skipped
    from tokcli.engine.documents.options import InputOptions
    from tokcli.engine.observer import Observer

# Each reason as reports store it, in their order, and as a sentence counts it.
REASONS = {
    "hidden": "hidden",
    "git-ignored": "git-ignored",
    "outside-glob": "outside the glob",
    "special": "special",
    "linked-folder": "linked",
    "binary": "binary",
    "utf-16": "in UTF-16",
    "archive": "archived",
    "data": "data",
    "metadata": "metadata",
    "pack-output": "written by pack",
    "other-split": "in other splits",
    "other-config": "in other configs",
    "no-split": "in no split",
}
_FLAGS = {"hidden": Option("hidden", True), "git-ignored": Option("no_ignore", True)}
_READ_BY_NAME = {
    "archive": "an archive",
    "linked-folder": "a link to a folder",
    "special": "a pipe or a device",
}
# Binary files that hold data, though it cannot be read.
_DATA_KINDS = ("archive", "compressed", "database", "lfs-pointer")
_MAX_NAMED = 20  # the others are counted


class SkippedFiles(Frozen):
    """The files that were left out for one reason. A folder counts as one file of 0 bytes.

    Attributes:
        reason: Such as "hidden", "binary" or "other-split".
        files: How many there are.
        bytes: Their stored size.
        first: The name of the first.
    """

    reason: str
    files: int
    bytes: int
    first: str


def tally(entries: Iterable[Skipped]) -> tuple[SkippedFiles, ...]:
    by_reason: dict[str, list[Skipped]] = {reason: [] for reason in REASONS}
    for entry in entries:
        by_reason[entry.reason].append(entry)
    return tuple(
        SkippedFiles(
            reason=reason, files=len(own), bytes=sum(one.size for one in own), first=own[0].name
        )
        for reason, own in by_reason.items()
        if own
    )


def skipped_dict(skipped_files: Iterable[SkippedFiles]) -> dict[str, dict[str, Any]]:
    """The value of `skipped_files` in a JSON report or a manifest."""
    return {
        one.reason: {"files": one.files, "bytes": one.bytes, "first": one.first}
        for one in skipped_files
    }


def describe(skipped_files: Iterable[SkippedFiles]) -> Message:
    """Such as "2 hidden (see hidden=True), 1 binary"."""
    phrases = []
    for one in skipped_files:
        flag = Message(" (see {})", _FLAGS[one.reason]) if one.reason in _FLAGS else ""
        phrases.append(Message("{} {}{}", f"{one.files:,}", REASONS[one.reason], flag))
    return Message.joined(", ", phrases)


def may_hold_text(entry: Skipped) -> bool:
    """Whether it was skipped unasked, and is no picture, program or the like."""
    return entry.kind is not None or entry.reason in _READ_BY_NAME


def advice(entry: Skipped) -> Message:
    """What an entry that `may_hold_text` is, and how to read it."""
    from tokcli.engine.documents.binaries import DESCRIPTIONS

    if entry.reason in _READ_BY_NAME:
        return Message(
            "{} is {}. To read it, give its name.", entry.name, _READ_BY_NAME[entry.reason]
        )
    what = "binary" if entry.kind == "zeros" else DESCRIPTIONS[entry.kind or "binary"]
    if entry.kind == "lfs-pointer":
        remedy = Message("Fetch the file with `git lfs pull`")
    elif entry.reason == "binary":
        remedy = Message("Convert it to text, or exclude it with {}", Option("glob"))
    elif entry.reason == "data":
        remedy = Message("To read it, add {}", Option("field", metavar="NAME"))
    else:
        remedy = Message("To read it, give its name and {}", Option("charset", entry.kind))
    return Message("{} is {}. {}.", entry.name, what, remedy)


def announce(entries: list[Skipped], inputs: InputOptions, observer: Observer) -> None:
    """Warns by name of archives and data, and counts the rest in one notice.

    A job that must be complete is warned of all that may hold text. What a data set's splits leave
    out has been said already.
    """
    named = list(filter(may_hold_text if inputs.must_be_complete else _is_data, entries))
    for entry in named[:_MAX_NAMED]:
        observer.warning(Message("Skipped: {}", advice(entry)))
    if others := tally(named[_MAX_NAMED:]):
        observer.warning(Message("Skipped more that may hold text: {}.", describe(others)))
    said = set(named)
    rest = tally(
        entry
        for entry in entries
        if entry not in said and not entry.reason.endswith(("-split", "-config"))
    )
    if any(one.reason != "outside-glob" for one in rest):
        observer.notice(Message("Skipped {}.", describe(rest)))


def _is_data(entry: Skipped) -> bool:
    return entry.reason in ("archive", "data", "utf-16") or entry.kind in _DATA_KINDS
