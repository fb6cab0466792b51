"""What to read, and how its bytes become documents."""

from __future__ import annotations

import os

from tokcli.engine.documents.urls import location
from tokcli.engine.errors import Message, Option, OptionError, check_choice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from tokcli.engine.documents.file_list import FileList

    Text = str | bytes
    Path = str | os.PathLike[str]

INPUT_FORMATS = ("auto", "text", "jsonl", "json", "csv", "tsv", "parquet", "arrow")


class InputOptions:
    """The input, with the options for reading it. With no input of any kind, it is stdin.

    Args:
        paths: Files and folders. "-" is stdin.
        text: One text. A string is read as a file's content would be, and bytes are exact.
        items: A Python caller's texts and path objects, which are taken one by one as needed.
        default_field: The `field` of whatever turns out to be records.
        default_split: The split to read of a data set's folder, if `data_split` names none.
        must_be_complete: Nothing that may be text is skipped without a warning or an error.
        whole_records: The caller parses each record itself, so a folder's records need no `field`.
        offers_raw: The caller has a `raw` option, so an error may suggest it.
        kept: The fields of each record that `Block.kept` gives beside its text.

    The other arguments are the public functions' keywords of the same names.
    """

    def __init__(
        self,
        paths: Iterable[Path] | None = None,
        *,
        text: Text | None = None,
        items: Iterable[Text | os.PathLike[str]] | None = None,
        lines: bool = False,
        separator: str | None = None,
        field: str | None = None,
        input_format: str = "auto",
        skip_bad: bool = False,
        charset: str | None = None,
        raw: bool = False,
        newlines: str = "keep",
        glob: str | Iterable[str] | None = None,
        hidden: bool = False,
        no_ignore: bool = False,
        data_split: str | None = None,
        files_from: Path | FileList | None = None,
        offline: bool = False,
        default_field: str | None = None,
        default_split: str | None = None,
        must_be_complete: bool = False,
        whole_records: bool = False,
        offers_raw: bool = True,
        kept: Iterable[str] = (),
    ) -> None:
        self.paths = [location(path) for path in paths or ()]
        self.text = text
        self.items = items
        self.lines = lines
        self.separator = separator
        # Records that are named as such, with no field, hold "text".
        self.field = "text" if field is None and input_format not in ("auto", "text") else field
        self.input_format = input_format
        self.skip_bad = skip_bad
        self.charset = charset
        self.raw = raw
        self.newlines = newlines
        self.glob = [glob] if isinstance(glob, str) else list(glob or ())
        self.hidden = hidden
        self.no_ignore = no_ignore
        self.data_split = data_split
        if isinstance(files_from, str | os.PathLike):
            from tokcli.engine.documents.file_list import FileList

            files_from = FileList(os.fspath(files_from))
        self.files_from = files_from
        self.offline = offline
        self.default_field = default_field
        self.default_split = default_split
        self.must_be_complete = must_be_complete
        self.whole_records = whole_records
        self.offers_raw = offers_raw
        self.kept = tuple(kept)
        self._validate()

    def replace(self, **changes: object) -> InputOptions:
        return InputOptions(**{**vars(self), **changes})

    def or_raw(self, words: str) -> Message:
        """The end of some advice: `words` and the `raw` option, or nothing if there is none."""
        return Message("{} {}", words, Option("raw", True)) if self.offers_raw else Message("")

    def with_paths(self, paths: Iterable[Path]) -> InputOptions:
        """The same options for another input."""
        return self.replace(paths=paths, text=None, items=None, files_from=None)

    def as_data_set(self) -> InputOptions:
        """As `train` and `pack` read: ignore files do not count, and records hold `text`."""
        return self.replace(
            no_ignore=True, default_field="text", default_split="train", must_be_complete=True
        )

    def held_out(self, paths: Iterable[Path]) -> InputOptions:
        """The same options for the text that a result is evaluated on."""
        return self.with_paths(paths).replace(data_split=None, default_split="validation")

    @property
    def is_data_set(self) -> bool:
        return self.default_field is not None

    @property
    def reads_records(self) -> bool:
        """Whether files of records are read as such, and not as text."""
        if self.whole_records or self.field is not None:
            return True
        return self.is_data_set and self.input_format == "auto"

    @property
    def names_files(self) -> bool:
        return bool(self.paths) or self.files_from is not None

    @property
    def patterns(self) -> list[str]:
        """`glob`, with a pattern added for the files of each folder that it names.

        >>> InputOptions(glob=["*.md", "prompts/a/", "docs"]).patterns
        ['*.md', 'prompts/a/', 'prompts/a/**', 'docs', '**/docs/**']
        """
        patterns = []
        for glob in self.glob:
            sign = "!" if glob.startswith("!") else ""
            path = glob.removeprefix(sign)
            path = path[1:] if path.startswith("./") else path
            patterns.append(sign + path)
            folder = path.rstrip("/")
            is_plain = not set("*?[") & set(folder.rpartition("/")[2])
            if not sign and (is_plain or path.endswith("/")):
                patterns.append(f"{folder}/**" if "/" in folder else f"**/{folder}/**")
        return patterns

    @property
    def is_given(self) -> bool:
        """Whether any input was named, as opposed to falling back to stdin."""
        return self.names_files or self.text is not None or self.items is not None

    @property
    def arguments(self) -> list[str]:
        """The paths to read. If no input is given, `glob` searches here, or else stdin is read."""
        if self.is_given:
            return self.paths
        return ["." if self.glob else "-"]

    @property
    def delimiter(self) -> bytes | None:
        """What ends a document of plain text, if not the end of the file."""
        if self.separator is not None:
            return self.separator.encode(errors="surrogateescape")
        return b"\n" if self.lines else None

    def _validate(self) -> None:
        for name in "separator", "field", "charset", "data_split":
            if not isinstance(value := getattr(self, name), str | None):
                raise TypeError(f"{name} must be a string, not {type(value).__name__}")
        if self.text is not None and self.paths:
            raise OptionError(
                "Both {} and the argument {} were given. "
                "Give one of them, and put text with spaces in quotes.",
                Option("text"),
                self.paths[0],
            )
        if self.text is not None and self.files_from is not None:
            raise OptionError(
                "{} and {} were both given. Give one.", *map(Option, ("text", "files_from"))
            )
        if self.files_from is not None and self.files_from.path == "-" and "-" in self.paths:
            raise OptionError("stdin cannot be both an input and {}.", Option("files_from"))
        if self.data_split == "":
            raise OptionError("{} is empty. Name a split, such as train.", Option("data_split"))
        check_choice("input_format", self.input_format, INPUT_FORMATS)
        input_format = Option("input_format", self.input_format)
        if self.input_format == "text" and self.field is not None:
            raise OptionError("{} has no fields. Drop it, or {}.", input_format, Option("field"))
        if self.input_format not in ("auto", "text") and self.delimiter is not None:
            other = Option("lines" if self.lines else "separator")
            raise OptionError("{} and {} each define a document. Give one.", input_format, other)
        if [bool(self.lines), self.separator is not None, self.field is not None].count(True) > 1:
            names = map(Option, ("lines", "separator", "field"))
            raise OptionError("{}, {} and {} each define a document. Give one.", *names)
        if self.separator == "":
            raise OptionError(
                "{} is empty. Give the marker that ends a document.", Option("separator")
            )
        for name, value in (("field", self.field or ""), ("glob", "".join(self.glob))):
            if value.encode(errors="ignore").decode() != value:
                raise OptionError(
                    "{} is not UTF-8. Check the terminal's character set.", Option(name)
                )
        check_choice("newlines", self.newlines, ("keep", "lf"))
        if self.raw and (self.charset or self.newlines != "keep"):
            names = map(Option, ("raw", "charset", "newlines"))
            raise OptionError("{} takes the bytes exactly. Drop it, or {} and {}.", *names)
        if self.charset is not None:
            try:
                "".encode(self.charset)
            except (LookupError, ValueError):
                raise OptionError(
                    "{} is unknown. Try utf-16, cp1252 or shift_jis.",
                    Option("charset", self.charset),
                ) from None
