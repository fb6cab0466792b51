"""`--html`, with which a command also writes its report as a web page."""

import os
from collections.abc import Iterable

from tokcli.cli.output import Output, output_flag
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.errors import TokcliError
from tokcli.engine.util.files import write_atomic
from tokcli.tools.common.destinations import check_output

HTML_FLAG = output_flag("--html", "Also write a page that needs nothing else.", "FILE")


def check_page(
    path: str | None, tokenizers: Iterable[str | None], inputs: InputOptions, output: Output
) -> None:
    if path is not None:
        check_output("html", path, [*tokenizers, *inputs.arguments], inputs)
        if output.path and os.path.realpath(output.path) == os.path.realpath(path):
            raise TokcliError(f"--html and -o both name {path}. Give each a file of its own.")


def write_page(path: str, output: Output, page: str) -> None:
    write_atomic(path, page.encode(errors="backslashreplace"))
    output.observer.notice(f"Saved to {path}.")
