"""The files that a command writes beside its report. None replaces what the command reads."""

import os
from collections.abc import Iterable
from typing import Annotated

from tokcli.cli.options import output_flag
from tokcli.cli.settings import Output
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.sources import check_not_input
from tokcli.engine.errors import TokcliError
from tokcli.engine.loading.local import MAIN_FILES, RANK_COMPANION
from tokcli.engine.util.files import write_atomic

PagePath = Annotated[
    str | None, output_flag("--html", "Also write a page that needs nothing else.", "FILE")
]


def check_destination(
    flag: str, path: str, read: Iterable[str | None], inputs: InputOptions
) -> None:
    if path in ("", "-"):
        raise TokcliError(f"{flag} needs a name to write to, and cannot use stdout.")
    check_not_input(path, filter(None, read), inputs)


def check_not_tokenizer(name: str, written: Iterable[str]) -> None:
    """For a command that writes a tokenizer: `name` is the one that it starts from."""
    source = os.path.realpath(os.path.expanduser(name))
    for path in written:
        target = os.path.realpath(path)
        replaced = {target, os.path.join(target, "tokenizer.json")}
        own = {source, source + RANK_COMPANION, *(os.path.join(source, n) for n in MAIN_FILES)}
        if any(map(os.path.exists, replaced & own)):
            raise TokcliError(f"{path} would replace the tokenizer {name}. Write elsewhere.")


def check_page(
    path: str | None, refs: Iterable[str | None], inputs: InputOptions, output: Output
) -> None:
    if path is not None:
        check_destination("--html", path, [*refs, *inputs.arguments], inputs)
        if output.path and os.path.realpath(output.path) == os.path.realpath(path):
            raise TokcliError(f"--html and -o both name {path}. Give each a file of its own.")


def write_page(path: str, output: Output, page: str) -> None:
    write_atomic(path, page.encode(errors="backslashreplace"))
    output.observer.notice(f"Saved to {path}.")
