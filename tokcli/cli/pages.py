"""`--html`, with which a command also writes its report as a web page."""

import os
import shlex
from collections.abc import Iterable

from tokcli.cli.output import Output, output_flag
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.errors import TokcliError
from tokcli.engine.util.files import write_atomic
from tokcli.tools.common.destinations import check_output

HTML_FLAG = output_flag("--html", "Also write the report as a self-contained web page.", "FILE")
_PAGE_ENDINGS = (".html", ".htm")
_MANY_TOKENS = 100_000


def check_page(
    path: str | None, tokenizers: Iterable[str | None], inputs: InputOptions, output: Output
) -> None:
    if path is not None:
        check_output("html", path, [*tokenizers, *inputs.arguments], inputs)
        if output.path and os.path.realpath(output.path) == os.path.realpath(path):
            raise TokcliError(f"--html and -o both name {path}. Give each a file of its own.")
        if _holds_other_data(path):  # as in `inspect --html corpus.txt`, meant as a switch
            raise TokcliError(
                f"--html names the page to write, and {path} exists and is no page.\n"
                f"To read it, use: {shlex.quote(path)} --html page.html"
            )
    elif output.path and output.path.lower().endswith(_PAGE_ENDINGS):
        output.observer.warning(f"-o writes no web page. For one, use --html {output.path}.")


def _holds_other_data(path: str) -> bool:
    if path.lower().endswith(_PAGE_ENDINGS) or not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return not b"<!doctype html".startswith(file.read(14).lower())


def note_long_drawing(tokens: int, page: str | None, output: Output) -> None:
    """Call it before this many tokens are drawn, on a page or on the screen."""
    if tokens > _MANY_TOKENS and (page is not None or output.format == "table"):
        output.observer.notice(
            f"Drawing {tokens:,} tokens takes a while, and much memory. --json alone is quicker."
        )


def write_page(path: str, output: Output, page: str) -> None:
    write_atomic(path, page.encode(errors="backslashreplace"))
    output.observer.notice(f"Saved to {path}.")
