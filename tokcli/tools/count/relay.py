"""An observer that stands in front of another."""

from collections.abc import Callable

from tokcli.engine.observer import Observer


class Relay(Observer):
    """Passes everything on. To change or drop notices and warnings, override `forward`."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer

    def forward(self, say: Callable[[str], None], message: str) -> None:
        say(message)

    def notice(self, message: str) -> None:
        self.forward(self._observer.notice, message)

    def warning(self, message: str) -> None:
        self.forward(self._observer.warning, message)

    def begin(self, stage: str, total: int | None, unit: str) -> None:
        self._observer.begin(stage, total, unit)

    def advance(self, amount: int) -> None:
        self._observer.advance(amount)

    def end(self) -> None:
        self._observer.end()
