"""How the engine tells of its work without printing."""


class Advisory(str):
    """A warning that another library reads a tokenizer otherwise.

    It comes with every load and calls for no change, so the command line's -q silences it.
    """


class Observer:
    """Receives progress, notices and warnings, since the library never prints.

    This one ignores them all. Subclass it, and pass an instance as `observer`.

    >>> import tokcli
    >>> class Loud(tokcli.Observer):
    ...     def warning(self, message):
    ...         print(message)
    >>> tokenizer = tokcli.train("sample_corpora/toy.txt", observer=Loud())
    The corpus is too small to fill the vocabulary: ...
    """

    def notice(self, message: str) -> None:
        """Something worth knowing, such as which files were skipped."""

    def warning(self, message: str) -> None:
        """The result may not be what was meant, as when input was dropped."""

    def begin(self, stage: str, total: int | None, unit: str) -> None:
        """A stage of `total` units starts, which ends the one before. Bytes are unit "B"."""

    def advance(self, amount: int) -> None:
        """The current stage has done `amount` more units."""

    def end(self) -> None:
        """The current stage is over."""


SILENT = Observer()
