"""What to read, and how its bytes become documents."""

from __future__ import annotations

import os

from tokcli.engine.errors import TokcliError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


class InputOptions:
    """The input flags of the command line, as one value. No paths and no text means stdin."""

    def __init__(
        self,
        paths: Iterable[str | os.PathLike[str]] | None = None,
        *,
        text: str | None = None,
        lines: bool = False,
        separator: str | None = None,
        field: str | None = None,
        skip_bad: bool = False,
        charset: str | None = None,
        raw: bool = False,
        newlines: str = "keep",
        hidden: bool = False,
        no_ignore: bool = False,
        globs: Iterable[str] | None = None,
        default_field: str | None = None,
    ) -> None:
        self.paths = [os.fspath(path) for path in paths or ()]
        self.text = text
        self.lines = lines
        self.separator = separator
        self.field = field
        self.skip_bad = skip_bad
        self.charset = charset
        self.raw = raw
        self.newlines = newlines
        self.hidden = hidden
        self.no_ignore = no_ignore
        self.globs = list(globs or ())
        self.default_field = default_field  # for files named as JSON Lines or Parquet
        self._check()

    def replace(self, **changes: object) -> InputOptions:
        return InputOptions(**{**vars(self), **changes})

    def as_data_set(self) -> InputOptions:
        """As `train` and `pack` read: ignore files do not count, and records hold `text`."""
        return self.replace(no_ignore=True, default_field="text")

    @property
    def arguments(self) -> list[str]:
        """The paths, or what stands for them if there are none and no text either."""
        return self.paths or ([] if self.text is not None else ["." if self.globs else "-"])

    @property
    def delimiter(self) -> bytes | None:
        """What ends a document of plain text, if not the end of the file."""
        if self.separator is not None:
            return self.separator.encode(errors="surrogateescape")
        return b"\n" if self.lines else None

    def _check(self) -> None:
        if self.text is not None and self.paths:
            raise TokcliError(
                f"Both --text and the argument {self.paths[0]} were given. "
                "Give one of them, and put text with spaces in quotes."
            )
        if self.lines + (self.separator is not None) + (self.field is not None) > 1:
            raise TokcliError("--lines, --separator and --field each define a document. Give one.")
        if self.separator == "":
            raise TokcliError("--separator is empty. Give the marker that ends a document.")
        for flag, value in (("--field", self.field or ""), ("--glob", "".join(self.globs))):
            if value.encode(errors="ignore").decode() != value:
                raise TokcliError(f"{flag} is not UTF-8. Check the terminal's character set.")
        if self.newlines not in ("keep", "lf"):
            raise TokcliError(f"--newlines is keep or lf, not {self.newlines}.")
        if self.raw and (self.charset or self.newlines != "keep"):
            raise TokcliError(
                "--raw takes the bytes exactly. Drop it, or --charset and --newlines."
            )
        if self.charset is not None:
            try:
                "".encode(self.charset)
            except (LookupError, ValueError):
                raise TokcliError(
                    f"--charset {self.charset} is unknown. Try utf-16, cp1252 or shift_jis."
                ) from None
