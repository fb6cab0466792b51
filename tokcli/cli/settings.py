"""What a command receives for each group of shared flags. The input group gives `InputOptions`."""

from __future__ import annotations

import sys

from tokcli.engine.errors import TokcliError
from tokcli.engine.util.files import AtomicFile
from tokcli.render.common.progress import TerminalObserver

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import BinaryIO

    from rich.console import Console

    from tokcli.engine.documents.options import InputOptions
    from tokcli.engine.observer import Observer
    from tokcli.engine.pricing import Pricing
    from tokcli.engine.tokenizer import Tokenizer


class TokenizerChoice:
    """`-t` and the flags that go with it."""

    def __init__(
        self,
        ref: str | None = None,
        *,
        model: str | None = None,
        split: str | None = None,
        pattern: str | None = None,
        expect: str | None = None,
        offline: bool = False,
    ) -> None:
        self.ref = ref
        self.model = model
        self.split = split
        self.pattern = pattern
        self.expect = expect
        self.offline = offline

    def load(self, observer: Observer, *, allow_builtin: bool = True) -> Tokenizer:
        from tokcli.cli.config import choose_tokenizer
        from tokcli.engine.tokenizer import load

        ref, expect = choose_tokenizer(
            self.ref,
            model=self.model,
            expect=self.expect,
            allow_builtin=allow_builtin,
            observer=observer,
        )
        return load(
            ref,
            split=self.split,
            pattern=self.pattern,
            expect=expect,
            offline=self.offline,
            observer=observer,
        )


class TokenizerChoices:
    """The same flags with a repeatable `-t`. Without one, there is the usual default."""

    def __init__(self, refs: Sequence[str], shared: TokenizerChoice) -> None:
        self.refs = list(refs)
        self.shared = shared

    def load(self, observer: Observer, *, allow_builtin: bool = True) -> list[Tokenizer]:
        """`--split` and `--pattern` are for those that cannot do without. If all can, for all."""

        def load(ref: str | None, **changes: None) -> Tokenizer:
            choice = TokenizerChoice(**{**vars(self.shared), "ref": ref, **changes})
            return choice.load(observer, allow_builtin=allow_builtin)

        def as_it_is(ref: str) -> Tokenizer | None:
            try:
                return load(ref, split=None, pattern=None)
            except TokcliError:
                return None  # any other fault comes again when it is loaded with the split

        if len(self.refs) > 1 and (self.shared.split, self.shared.pattern) != (None, None):
            found = list(map(as_it_is, self.refs))
            if not all(found):
                return [one or load(ref) for ref, one in zip(self.refs, found, strict=True)]
        return [load(ref) for ref in self.refs] or [load(None)]


class Specials:
    """`--allow-special` and `--add-special`."""

    def __init__(self, *, allow_special: bool = False, add_special: bool = False) -> None:
        self.allow = allow_special
        self.add = add_special

    def prefix(self, tokenizer: Tokenizer) -> tuple[int, ...]:
        return tokenizer.prefix_ids if self.add else ()

    def suffix(self, tokenizer: Tokenizer) -> tuple[int, ...]:
        return tokenizer.suffix_ids if self.add else ()


class Costs:
    """The flags that price a count, beside `--model`."""

    def __init__(
        self,
        *,
        price_in: float | None = None,
        price_out: float | None = None,
        context: int | None = None,
        output_tokens: int = 0,
    ) -> None:
        self.price_in = price_in
        self.price_out = price_out
        self.context = context
        self.output_tokens = output_tokens

    def pricing(self, model: str | None, observer: Observer) -> Pricing | None:
        """None if neither a model nor any of these flags was given."""
        if model is None and vars(self) == vars(Costs()):
            return None
        from tokcli.engine.pricing import find_pricing

        return find_pricing(model, **vars(self), observer=observer)


class Output:
    """Where results and messages go, and in which form."""

    def __init__(
        self,
        path: str | None = None,
        *,
        format: str = "",
        color: str = "auto",
        quiet: bool = False,
        threads: int | None = None,
    ) -> None:
        if path == "":
            raise TokcliError("-o is empty. Name a file, or leave it out.")
        self.path = None if path in ("-", "/dev/stdout") else path  # a rename would undo `>>`
        self.format = format
        self.format_given = bool(format)  # else `format` becomes the command's default
        self.color = color
        self.quiet = quiet
        self.threads = threads
        self.observer = TerminalObserver(quiet=quiet, color=color)

    @property
    def is_terminal(self) -> bool:
        return self.path is None and sys.stdout.isatty()

    def spare(self, paths: Iterable[str | None], inputs: InputOptions | None = None) -> None:
        """Refuses an `-o` that would replace what is read. Folders are walked as `inputs` says."""
        if self.path:
            from tokcli.engine.documents.sources import check_not_input

            check_not_input(self.path, filter(None, paths), inputs)

    def open(self) -> AtomicFile | _Stdout:
        """A context that gives a binary file: stdout, or `-o`, written whole or not at all."""
        if self.is_terminal:
            self.observer.hide_bars()  # they would tear the data
        return _Stdout() if self.path is None else AtomicFile(self.path)

    def console(self) -> Console:
        """A console on stdout. `show` also serves `-o`."""
        from tokcli.render.common.theme import make_console

        return make_console(self.color)

    def show(self, *renderables: object) -> None:
        """Prints a report for people."""
        self.show_each(renderables)

    def show_each(self, renderables: Iterable[object]) -> None:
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

    def write_json(self, report: object) -> None:
        """Prints a report for scripts: on one line, or indented on a terminal."""
        from tokcli.render.common.export import to_json

        self.write(to_json(report, indent=2 if self.is_terminal else None) + "\n")


class _Stdout:
    def __enter__(self) -> BinaryIO:
        # Buffered even under PYTHONUNBUFFERED, where a write may take only part of the data.
        sys.stdout.flush()
        self._file = open(sys.stdout.fileno(), "wb", closefd=False)
        return self._file

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind in (KeyboardInterrupt, SystemExit):
            self._file.raw.close()  # flushing could wait for ever on a full pipe
        self._file.close()
