"""Where a command's results and messages go, and in which form."""

import os
import sys

from tokcli.cli.flags import Annotated, FlagGroup, Literal, Parameter, panel
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.errors import TokcliError
from tokcli.engine.util.files import AtomicFile
from tokcli.engine.util.waiting import open_output
from tokcli.render.common.progress import TerminalObserver, wants_color

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable, Sequence
    from typing import BinaryIO, TypeVar

    from rich.text import Text

    from tokcli.render.common.layout import Screen
    from tokcli.tools.common.results import Result

    Reported = TypeVar("Reported", bound=Result)

output_flag = panel("Output")
NEW_TOKENIZER_FLAG = output_flag(
    "--output -o",
    "Save to this folder, or to this .json, .model or .tiktoken file. Required.",
    "PATH",
)
LOSSY_FLAG = output_flag("--lossy", "Write it even if the format changes some IDs.")
_FORMAT_OF_ENDING = {
    ".json": "json",
    ".jsonl": "json",
    ".csv": "csv",
    ".md": "markdown",
    ".npy": "npy",
    ".bin": "u32",
    ".u16": "u16",
    ".u32": "u32",
}


class Output(FlagGroup):
    """The output flags. `--format` and `--json` depend on the command's formats."""

    json: Annotated[bool, output_flag("--json", "Write JSON. The same as --format json.")] = False
    path: Annotated[
        str | None, output_flag("--output -o", "Write to this file, in place of stdout.", "FILE")
    ]
    color: Annotated[
        Literal["auto", "always", "never"],
        output_flag("--color", "When to use colour: auto (default), always or never.", "WHEN"),
    ] = "auto"
    quiet: Annotated[bool, output_flag("--quiet -q", "Show no notices and no progress bars.")] = (
        False
    )
    threads: Annotated[
        int | None,
        output_flag("--threads", "The number of threads. Default: one for each core.", "N", min=1),
    ]

    def __init__(
        self,
        path: str | None = None,
        *,
        format: str | None = None,
        json: bool = False,
        color: Literal["auto", "always", "never"] = "auto",
        quiet: bool = False,
        threads: int | None = None,
    ) -> None:
        if json and format not in (None, "json"):
            raise TokcliError(f"--json and --format {format} disagree. Give one of them.")
        if path == "":
            raise TokcliError("-o is empty. Name a file, or leave it out.")
        self.path = None if path in ("-", "/dev/stdout") else path  # a rename would undo `>>`
        self.format = "json" if json else format or ""
        self.format_given = bool(self.format)
        self.formats: Sequence[str] = ()  # those that can be written
        self.color, self.threads = color, threads
        self.observer = TerminalObserver(quiet=quiet, color=color)

    @classmethod
    def parameters(cls, formats: "Sequence[str]") -> dict[str, Parameter]:
        found = super().parameters(formats)
        if "json" not in formats:
            del found["json"]
        if not formats:
            return found
        listed = ", ".join([f"{formats[0]} (default)", *formats[1:-1]])
        flag = output_flag(
            "--format -f", f"The report's format: {listed} or {formats[-1]}.", "NAME"
        )
        choice = Parameter(Annotated[str, flag], None)
        choice.choices = list(formats)
        return {"format": choice, **found}

    def prepare(self, formats: "Sequence[str]", groups: "Collection[FlagGroup]") -> None:
        self.format = self.format or next(iter(formats), "")
        self.formats = formats
        inputs = next((group for group in groups if isinstance(group, InputOptions)), None)
        self.check([path for group in groups for path in group.paths_read()], inputs)

    def check(self, reads: "Iterable[str | None]", inputs: InputOptions | None = None) -> None:
        """Refuses an `-o` that cannot be written, or that would replace one of `reads`."""
        if self.path:
            from tokcli.tools.common.destinations import check_output

            check_output("output", self.path, reads, inputs)

    @property
    def is_colored(self) -> bool:
        return self.color == "always" if self.path else wants_color(self.color, sys.stdout)

    @property
    def is_terminal(self) -> bool:
        return self.path is None and sys.stdout.isatty()

    def open(self) -> "AtomicFile | _Stdout":
        """A context that gives a binary file: stdout, or `-o`, written whole or not at all."""
        if self.is_terminal:
            self.observer.hide_bars()  # they would tear the data
        if self.path is None:
            return _Stdout()
        named = _FORMAT_OF_ENDING.get(os.path.splitext(self.path)[1].lower())
        if not self.format_given and named in self.formats and named != self.format:
            self.observer.warning(
                f"{self.path} gets the default format, {self.format}, whatever its name. "
                f"Did you mean --format {named}?"
            )
        return AtomicFile(self.path)

    def report(
        self, result: "Reported", draw: "Callable[[Reported, Screen], Iterable[Text]]"
    ) -> None:
        """Prints a tool's result: its `to_dict()` under `--json`, or else the lines of `draw`."""
        if self.format == "json":
            return self.write_json(result.to_dict())
        from tokcli.render.common.layout import Drawing

        return self.show(Drawing(lambda screen: draw(result, screen)))

    def show(self, *renderables: object) -> None:
        """Prints a report for people."""
        self.show_each(renderables)

    def show_each(self, renderables: "Iterable[object]") -> None:
        """Prints each part of a report as soon as it is made."""
        from io import StringIO

        from tokcli.render.common.theme import make_console

        page = StringIO() if self.path else None
        console = make_console(self.color, file=page)
        for renderable in renderables:
            console.print(renderable)
        if page is not None:
            self.write(page.getvalue())

    def write(self, text: str) -> None:
        with self.open() as file:
            file.write(text.encode(errors="backslashreplace"))

    def write_each(self, texts: "Iterable[str]", *, flush: bool) -> None:
        """`flush` sends each text at once, for when the next record may be long in coming."""
        with self.open() as file:
            for text in texts:
                file.write(text.encode())
                if flush:
                    file.flush()

    def write_json(self, report: object) -> None:
        """Prints a report for scripts: on one line, or indented on a terminal."""
        from tokcli.render.common.export import to_json

        self.write(to_json(report, indent=2 if self.is_terminal else None) + "\n")


class _Stdout:
    def __enter__(self) -> "BinaryIO":
        sys.stdout.flush()
        self._file = open_output(sys.stdout.fileno())
        return self._file

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind in (KeyboardInterrupt, SystemExit):
            self._file.raw.close()  # flushing could wait for ever on a full pipe
        self._file.close()
