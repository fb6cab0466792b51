"""How the engine tells of its work without printing."""


class Observer:
    """Receives progress and notices. This one ignores them; subclass it to show them."""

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
